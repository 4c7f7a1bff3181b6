/*
 * Passes the sums of --min-wait to an image's sweep, in order with its records.
 *
 * A sum of waits goes straight to the lock's totals. Its waits are also spread evenly over its
 * time, as summed intervals, so that the selection and the threads' time treat them like others. A
 * sum of holds becomes one hand-off for each holder.
 */
#pragma once

#include "analysis/waits/reorder-buffer.h"

typedef struct SumReader SumReader;

/* What the reader has passed on so far. */
typedef struct {
	uint64_t waits; /* The selected waits that were summed. */
	uint64_t wait_ns;
	uint64_t doubtful_waits; /* Those that may or may not lie in the selected time or span. */
	uint64_t doubtful_ns;
} SumTotals;

/* From now on @steps, which must not be released after this is freed, can take sums. */
SumReader *sum_reader_new(Contention *contention, ReorderBuffer *steps);
void sum_reader_free(SumReader *reader);

/*
 * Adds a batch, or returns false if it is damaged. @flags are given to its waits, as to a record.
 * It lowers *@earliest to the time at which the first of them may have begun.
 */
bool sum_reader_add(SumReader *reader, const uint8_t *bytes, size_t size, unsigned flags,
		    uint64_t *earliest);

SumTotals sum_reader_totals(const SumReader *reader);
