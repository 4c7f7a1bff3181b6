/*
 * The accounts of one lock, or of all that were born at one site: how long each stack waited, and
 * whom that time is billed to. Stacks are still the recorded ids here. Every nanosecond of every
 * wait ends up in exactly one bill.
 */
#pragma once

#include "analysis/profile/thread-set.h"
#include "analysis/waits/histogram.h"
#include "weft/record.h"

typedef struct LockStats LockStats;

typedef enum {
	CAUSE_THREAD,
	CAUSE_WAKE_UP, /* The lock was free, and the waiter not yet running. */
	CAUSE_WEFT,
	CAUSE_UNKNOWN,
	CAUSE_TIME_OUT,
} CauseKind;

/* How a hold ended. */
typedef enum {
	RELEASE_BY_HOLDER,
	RELEASE_BY_OTHER_THREAD,
	RELEASE_BY_DEATH, /* Of the holder of a robust mutex. */
} Release;

typedef struct {
	uint16_t kind;
	uint8_t reader;
	uint8_t release;
	uint32_t stack; /* Of the unlock; may be STACK_ID_NONE, as may the site. */
	uint32_t site;  /* Where the lock was taken. */
} Cause;

/* Why a holder could not get on. All zeroes if it was not waiting. */
typedef struct {
	const LockStats *lock;
	const LockStats *root_lock;
	Cause root;
} Chain;

typedef struct {
	uint32_t stack;
	bool reader;
	bool left_out; /* By the reader's selection: it is followed, and not billed. */
	uint64_t waits;
	uint64_t wait_ns;
	ThreadSet threads;
} Waiter;

typedef struct {
	Cause cause;
	Chain chain;
	Waiter *waiter;
	uint64_t ns;
	ThreadSet holders;
	ThreadSet roots;
} Blame;

/* All zeroes is empty. */
typedef struct {
	uint64_t failed_tries;
	uint64_t acquisitions;
	Histogram holds;
} Tally;

typedef enum {
	ORIGIN_UNKNOWN,
	ORIGIN_INITIALIZED,
	ORIGIN_CONTENDED,
	ORIGIN_TAKEN
} OriginKind;

/* Returns the words that the reports and their JSON use. */
const char *origin_kind_name(OriginKind origin_kind);

/* See lock-groups.h. */
#define SEPARATE_LOCKS_MAX 8

/* Enough to name a lock. */
typedef struct {
	struct lock_identity lock;
	OriginKind origin_kind;
	uint32_t site;
	/*
	 * For a lock that no call initialized and that has a ledger: its place among those of its
	 * site, from 1. The last, SEPARATE_LOCKS_MAX, stands for all the rest.
	 */
	unsigned number;
} LockOrigin;

struct LockStats {
	LockOrigin origin; /* Of its first lock. */
	uint64_t count;
	bool has_uncounted;      /* It also stands for locks that the process counted together. */
	bool released_by_others; /* One thread has released what another took. */
	uint64_t unfinished;
	uint64_t timeouts;
	Histogram durations;
	GHashTable *waiters; /* A set of Waiter. */
	GHashTable *blames;  /* A set of Bill. */
	GHashTable *tallies; /* By site. */
	GHashTable *deferred;
};

LockStats *lock_stats_new(const LockOrigin *origin);
void lock_stats_free(LockStats *stats);

Waiter *lock_stats_waiter(LockStats *stats, uint32_t stack, bool reader, bool left_out);
Tally *lock_stats_tally(LockStats *stats, uint32_t site);

/* @holder may be NULL. */
void lock_stats_blame(LockStats *stats, Cause cause, const ThreadName *holder, Waiter *waiter,
		      uint64_t ns);

/* Bills @key's party and waiter, for time in which the holder was itself waiting for @root. */
void lock_stats_blame_chain(LockStats *stats, Blame key, const ThreadName *holder,
			    const ThreadName *root);

/*
 * Sets time aside for a holder whose stack may still come, in a late hand-off. Its tid is 0 if
 * not even the thread is known.
 */
void lock_stats_defer(LockStats *stats, const ThreadName *holder, uint32_t site, Waiter *waiter,
		      uint64_t ns);

/*
 * Bills to @party what was set aside for @holder at the same site. A @late hand-off also takes
 * what has no site or no holder. Whatever else that thread had set aside is given up.
 */
void lock_stats_resolve(LockStats *stats, const ThreadName *holder, Cause cause, bool late);

/* No more stacks are coming: what is set aside goes to its site alone, or to nobody. */
void lock_stats_flush(LockStats *stats);
