/*
 * The sums that --min-wait puts in a trace in the place of single records, and their encoding in
 * the bytes of weft:wait_sums. docs/formats.md describes it. A batch of sums can be read alone.
 */
#pragma once

#include "analysis/waits/lock-stats.h"
#include "weft/block.h"

typedef enum {
	SUM_WAITS,        /* One thread's short waits for a lock at one stack, with their blame. */
	SUM_HOLDS,        /* The short holds during which the same long waits were open. */
	SUM_HOLD_LENGTHS, /* The number and the lengths of a lock's hand-offs. */
	SUM_EARLIER_HANDOFF, /* One hand-off that turned out to matter to a long wait. */
} SumKind;

/*
 * The meaning of some members depends on the kind:
 *
 *	                  tid      stack      site                   from, to
 *	waits             waiter   waiter's   names the lock         where to place the waits
 *	holds             -        -          -                      first acquired, last released
 *	hold lengths      -        -          names the lock         -
 *	earlier hand-off  holder   unlock's   where it was locked    acquired or 0, released
 */
typedef struct {
	SumKind kind;
	int32_t tid;
	uint64_t time; /* When the sweep is to take it. It never decreases within an image. */
	struct lock_identity lock;
	uint32_t stack;
	uint32_t site;
	uint64_t from;
	uint64_t to;
	/* The waits really lay anywhere from this long before @from to this long after @to. */
	uint64_t before_ns;
	uint64_t after_ns;
	uint64_t ns; /* The total of the lengths. */
	uint64_t handoffs;
	uint64_t timeouts;
	uint64_t retake_ns; /* These three are as in a Waiter. */
	uint64_t overtakes;
	bool retakes;
	bool has_other_locks; /* Some of the waits were for other locks with the same LockStats. */
	int32_t woken_tid; /* For a wake-up, the thread whose wait it ended. Otherwise it is 0. */
	GArray *lengths;   /* Of HistogramCount, or NULL. */
	GArray *shares;    /* Of BlameShare, or NULL. */
} WaitSum;

/* A sum has at most this many waits. */
#define SUM_WAITS_MAX (1 << 14)

/* Returns the share of @value that @part is of @whole. */
static inline uint64_t prorate(uint64_t value, uint64_t part, uint64_t whole)
{
	return part == whole ? value : (uint64_t)((unsigned __int128)value * part / MAX(whole, 1));
}

/* It is for the results of wait_sums_decode(). */
void wait_sum_free(WaitSum *sum);

typedef struct SumEncoder SumEncoder;

SumEncoder *sum_encoder_new(void);
void sum_encoder_free(SumEncoder *encoder);
void sum_encoder_add(SumEncoder *encoder, const WaitSum *sum);

/* Returns the batch of all that has been added, which may be empty, and begins another. */
GByteArray *sum_encoder_take(SumEncoder *encoder);

/* Adds the WaitSums of a batch to @sums, each with both arrays. Returns false if it is damaged. */
bool wait_sums_decode(const uint8_t *bytes, size_t size, GPtrArray *sums);
