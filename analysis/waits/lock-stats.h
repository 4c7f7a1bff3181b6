/*
 * The totals of one lock, or of all the locks with one init site: how long each stack waited, and
 * what that time is blamed on. Every nanosecond of every wait ends up in exactly one Blame. Stacks
 * are still the recorded ids here.
 */
#pragma once

#include "analysis/profile/thread-set.h"
#include "analysis/waits/histogram.h"
#include "weft/record.h"

typedef struct LockStats LockStats;

typedef enum {
	CAUSE_THREAD,
	CAUSE_WAKE_UP, /* The lock was free, but the waiter was not running yet. */
	CAUSE_WEFT,
	CAUSE_UNKNOWN,
	CAUSE_TIME_OUT,
} CauseKind;

/* How a hold ended. */
typedef enum {
	RELEASE_BY_HOLDER,
	RELEASE_BY_OTHER_THREAD,
	RELEASE_BY_DEATH, /* The holder of a robust mutex died, or that of a file lock exited. */
} Release;

/* What some waiting is blamed on. The members after @kind describe a thread's hold. */
typedef struct {
	uint16_t kind;
	uint8_t reader;
	uint8_t release;
	uint32_t stack; /* The stack of the unlock. It and @site may be STACK_ID_NONE. */
	uint32_t site;  /* Where the lock was taken. */
} Cause;

/* The lock that a holder was itself waiting for, and the root cause of that wait. Else zeroes. */
typedef struct {
	const LockStats *lock;
	const LockStats *root_lock;
	Cause root;
} Chain;

/* The part of some waiting that is blamed on one thread's holds, or on another cause. */
typedef struct {
	Cause cause;
	int32_t tid;
	uint32_t is_deferred; /* See lock_stats_defer(). The cause has only a site. */
	uint64_t ns;
} BlameShare;

/* Adds @share to the equal one in @shares, or else appends it. */
void blame_shares_add(GArray *shares, const BlameShare *share);

typedef struct {
	uint32_t stack;
	bool reader;
	bool left_out; /* It is not selected, so its waits are followed but not counted. */
	bool retakes;  /* It waits for a mutex on its way out of a condition wait. */
	uint64_t waits;
	uint64_t wait_ns;
	uint64_t
		retake_ns; /* For a condition, the further time that went to waits for its mutex. */
	uint64_t overtakes; /* How often a reader took the lock while it was waiting to write. */
	ThreadSet threads;
	GArray *shares; /* If this is set, it gets the waiter's blame, and the LockStats does not.
			 */
} Waiter;

typedef struct {
	Cause cause;
	Chain chain;
	Waiter *waiter;
	uint64_t ns;
	ThreadSet holders;
	ThreadSet roots;
} Blame;

#define WORST_WAITS_KEPT 10

/* One of a lock's longest waits, with the longest hold within it or the thread that ended it. */
typedef struct {
	uint64_t began;
	uint64_t wait_ns;
	ThreadName thread;
	uint32_t stack;
	ThreadName holder; /* Its tid is 0 if it is not known. */
	Cause cause;
	bool timed_out;
	bool unfinished;
} WorstWait;

/* What was counted at one site that takes the lock. */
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

/* Where a lock came from, which is enough to name it. */
typedef struct {
	struct lock_identity lock;
	OriginKind origin_kind;
	uint32_t site;
	/*
	 * For a lock that no call initialized and that has LockStats, this numbers it among those
	 * of its site, from 1. The last number, SEPARATE_LOCKS_MAX, stands for all the rest.
	 */
	unsigned number;
} LockOrigin;

struct LockStats {
	LockOrigin origin; /* The origin of its first lock. */
	uint64_t count;
	bool has_uncounted;      /* It also stands for locks that the process counted together. */
	bool released_by_others; /* One thread has released what another took. */
	uint64_t unfinished;
	uint64_t timeouts;
	Histogram durations;
	uint64_t handoffs;
	Histogram awaited_holds; /* The lengths of the holds with a hand-off and a known start. */
	GArray *worst_waits;     /* The longest comes first. */
	GHashTable *waiters;     /* A set of Waiter. */
	GHashTable *blames;      /* A set of Blame. */
	GHashTable *tallies;     /* By site. */
	GHashTable *deferred;
	const void *row; /* The LockRow that it was merged into, or NULL. */
};

LockStats *lock_stats_new(const LockOrigin *origin);
void lock_stats_free(LockStats *stats);

/* The totals in @key must be zero. */
Waiter *lock_stats_waiter(LockStats *stats, const Waiter *key);
Tally *lock_stats_tally(LockStats *stats, uint32_t site);

/* Keeps the wait if it is among the longest. */
void lock_stats_rank_wait(LockStats *stats, const WorstWait *wait);

/* @holder may be NULL. */
void lock_stats_blame(LockStats *stats, Cause cause, const ThreadName *holder, Waiter *waiter,
		      uint64_t ns);

/* Adds @ns to the blame @key. During that time, @holder was itself waiting for thread @root. */
void lock_stats_blame_chain(LockStats *stats, Blame key, const ThreadName *holder,
			    const ThreadName *root, uint64_t ns);

/*
 * Defers the blame for a holder whose stack may still come in a later hand-off. The holder's tid is
 * 0 if not even the thread is known.
 */
void lock_stats_defer(LockStats *stats, const ThreadName *holder, uint32_t site, Waiter *waiter,
		      uint64_t ns);

/*
 * Blames on @cause the time that was deferred for @holder at the same site. A @late hand-off also
 * takes the time that has no site or no holder. The rest of that thread's deferred time is blamed
 * as by lock_stats_flush().
 */
void lock_stats_resolve(LockStats *stats, const ThreadName *holder, Cause cause, bool late);

/* Whether a hand-off of thread @tid would resolve time that is deferred for @waiter. */
bool lock_stats_has_deferred(const LockStats *stats, int32_t tid, const Waiter *waiter);

/* Adds the time that is deferred for @waiter to its shares, and leaves it deferred for @heir. */
void lock_stats_pass_on_deferred(LockStats *stats, Waiter *waiter, Waiter *heir);

/* Blames all deferred time on its site alone, or on an unknown cause if it has none. */
void lock_stats_flush(LockStats *stats);
