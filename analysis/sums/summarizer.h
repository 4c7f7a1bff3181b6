/*
 * Applies --min-wait to one image's lock records, on their way from the drain to the trace.
 *
 * It runs the sweep on all of them. A long wait keeps its records, and is blamed by the reader's
 * sweep as always. A short wait is blamed here, and only its sum reaches the trace. Most of a busy
 * lock's records are hand-offs. Those that no long wait overlaps are dropped, and the short ones
 * within long waits are summed by holder. Either way the reader gets the totals and the blame that
 * it would have found in the records.
 *
 * summarizer.c sorts the waits into long and short, short-waits.c sums the short ones, and
 * short-holds.c decides about the hand-offs. sum-reader.h is the other end.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "weft/record.h"

typedef struct Summarizer Summarizer;

/* Its functions are called only from summarizer_advance() and summarizer_flush(). */
typedef struct {
	/* Gets the records that stay, one thread after another. */
	void (*keep)(int32_t tid, const struct record *record, void *data);
	/* Gets a record that has ids of the next batch, which must be defined. */
	void (*define)(const struct record *record, void *data);
	/* Gets a batch of sums, in the encoding of wait-sum.h. */
	void (*write)(const uint8_t *bytes, size_t size, void *data);
	void *data;
} SummarizerOutput;

Summarizer *summarizer_new(uint64_t min_wait_ns, SummarizerOutput output);
void summarizer_free(Summarizer *summarizer);

/* Adds a record whose times are in nanoseconds. Each thread's must come in order. */
void summarizer_add(Summarizer *summarizer, int32_t tid, const struct record *record);

/* Notes that a checkpoint is made at @time. Call summarizer_list_wait() for each wait in it. */
void summarizer_begin_checkpoint(Summarizer *summarizer, uint64_t time);

/* Such a wait keeps its records however short it is, because the reader now awaits its end. */
void summarizer_list_wait(Summarizer *summarizer, int32_t tid, const struct record *wait);

/* No record earlier than @watermark follows. Returns the watermark of the output. */
uint64_t summarizer_advance(Summarizer *summarizer, uint64_t watermark);

/*
 * Outputs all that is earlier than @time now, which need not be a watermark. The waits that are
 * still open count as long.
 */
void summarizer_flush(Summarizer *summarizer, uint64_t time);
