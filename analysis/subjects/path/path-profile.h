/*
 * The critical path says what a thread's elapsed time went to, once each of its waits is replaced
 * by what the holder or waker did during that wait, and so on down the chain.
 *
 * A thread that is followed is in exactly one piece of the path at any moment, so the pieces add up
 * to its elapsed time. A wait whose waker is unknown stays on the path as itself. Order through
 * plain atomics is invisible, and another chain may be almost as long, so a piece's length is only
 * an upper bound on what removing it would gain.
 */
#pragma once

#include "analysis/activity/activity.h"

/* A wait that the path leads through, to the thread that held the lock or ended the wait. */
typedef struct PathLink {
	const struct PathLink *parent; /* It is NULL for a wait of the thread that is followed. */
	const Stack *stack;            /* The waiter's. It may be NULL. */
	const WaitObject *object;      /* It may be NULL. For a lock, its row is the LockRow. */
	const Stack *waker_stack;      /* The holder's or waker's. It may be NULL. */
	enum lock_kind kind;
	/* The waker did not exist yet, so the path goes on in a thread that led to its creation. */
	bool is_creation;
	bool skips_links; /* There were too many chains, so links before this one are left out. */
	unsigned depth;   /* It is 1 if there is no parent. */
	const ThreadLife *waker; /* The first of the threads that it led to. */
	const char *waker_name;  /* The name of their pool, or of their program. */
	bool has_other_wakers;
	uint64_t ns; /* All the time on the path that is reached through it. */
} PathLink;

/* What a thread was doing on the path, and the chain that leads there. */
typedef struct {
	const PathLink *link; /* The chain's last link, or NULL in the thread that is followed. */
	const Stack *stack;   /* It is never NULL. */
	const WaitObject *object; /* It is set only if the thread was blocked or in a call. */
	ThreadState state;
	enum lock_kind kind; /* It is LOCK_KINDS unless the thread was blocked or in a call. */
	unsigned flags;      /* Only SLICE_SAMPLED and SLICE_NEXT_STACK. */
	bool is_wakeup; /* The wait was over, or its lock was free, but the thread had not run yet.
			 */
} PathStep;

typedef struct {
	PathStep step;
	uint64_t ns;
	const ThreadLife *thread; /* The first of @threads. */
	ThreadSet threads;
} PathCost;

/* The costs of one state in one function, or of one blocking call on one line. */
typedef struct {
	uint64_t ns;      /* Removing it would gain at most this much. */
	GPtrArray *costs; /* Of PathCost. There is at least one, and the first is the largest. */
	ThreadSet threads;
} PathEntry;

/* The time on the path that was spent waiting for one lock, whatever its holders did meanwhile. */
typedef struct {
	const WaitObject *object;
	uint64_t ns;
	const PathLink *link; /* The largest of its links, or NULL if no holder is known. */
} PathLock;

/* The time for which the path is in one pool or program, or in the threads that are followed. */
typedef struct {
	const char *name;
	uint64_t ns;
} PathPool;

typedef struct {
	uint64_t state_ns[STATES];        /* These add up to the elapsed time. */
	uint64_t blocked_ns[WAIT_GROUPS]; /* These add up to that of STATE_BLOCKED. */
} PathSplit;

typedef enum {
	PATH_OF_MAIN,
	PATH_OF_THREADS,  /* Those that --thread selects. */
	PATH_OF_FUNCTION, /* The time that --under selects. */
	PATH_OF_WORK,     /* Every thread's time, except when it is idle. */
} PathScope;

/* Each list goes from the largest to the smallest. */
typedef struct {
	PathScope scope;
	const char *label;     /* It is like "main", "worker", "handle_request" or "the work". */
	GPtrArray *threads;    /* The ThreadLife of each thread that is followed. */
	unsigned thread_count; /* How many of them have any time on the path. */
	uint64_t elapsed_ns;   /* If several threads are followed, it is the sum of their times. */
	PathSplit own;         /* What those threads did themselves, before any wait is replaced. */
	PathSplit parts;       /* What remains when the waits are replaced. */
	GPtrArray *costs;     /* Of PathCost. They add up to the elapsed time, as do the entries. */
	GPtrArray *entries;   /* Of PathEntry. */
	GPtrArray *links;     /* Of PathLink. */
	GPtrArray *pools;     /* Of PathPool. */
	GPtrArray *locks;     /* Of PathLock. Nested locks count the same time once each. */
	uint64_t too_deep_ns; /* The waits that were not replaced, as their chain was too long. */
	GHashTable *host_ns;  /* The elapsed time on each host, by its interned name. */

	/* The rest is for the walk. */
	GHashTable *link_index;
	GHashTable *objects;
	const char **thread_names; /* By ThreadLife.index. */
	const Stack *no_stack;
} Path;

typedef struct {
	Path *path; /* That of the main thread, unless the selection names threads or a function. */
	/*
	 * A server's main thread only sleeps or accepts, so its path says nothing about the work.
	 * This is then the path of the threads' working time, and otherwise it is NULL.
	 */
	Path *work;
} PathProfile;

/* A stretch of the path, in which one thread does one thing. */
typedef struct {
	int64_t from_ns; /* These two count from the Unix epoch. */
	int64_t to_ns;
	const ThreadLife *thread;
	const ThreadLife *followed; /* The thread whose path it is. */
	PathStep step;
} PathPiece;

/* The piece is valid only during the call, but what it points to lasts as long as the profile. */
typedef void PathVisitor(const PathPiece *piece, void *data);

extern const Subject path_subject;
extern const Metric critical_time_metric; /* It bills PathProfile.path to each step's stack. */
extern const Report path_report;

/* Returns NULL if the trace does not have the threads' times. */
static inline PathProfile *path_profile(const Profile *profile)
{
	return profile_result(profile, &path_subject);
}

/* Returns the path by which findings are ranked. */
static inline const Path *path_of_interest(const PathProfile *paths)
{
	return paths->work ? paths->work : paths->path;
}

/*
 * Follows @path again, and visits its pieces in order of time, for one followed thread after
 * another. The pieces are not kept in memory, and there may be millions.
 */
void path_visit(const Profile *profile, const Path *path, PathVisitor *visit, void *data);

/* These are for a table whose keys begin with a PathStep. */
unsigned path_step_hash(const void *pointer);
gboolean path_steps_are_equal(const void *first, const void *second);

/* text-chain.c */

/* Returns text like "main < joined worker < waited for gate < held by compact". @link may be NULL.
 */
char *path_describe_chain(const Path *path, const PathLink *link);

/* The part of an entry that is reached through one chain. */
typedef struct {
	const PathLink *link;
	uint64_t ns;
} PathShare;

/* Returns the entry's PathShare for each chain, the largest first. The caller frees the array. */
GPtrArray *path_entry_chains(const PathEntry *entry);

/* Returns text like "running", "fsync /var/db/log" or "wake-up after gate". */
char *path_describe_step(const PathStep *step);

/* Appends " in FUNCTION" or " up to FUNCTION", if the step has a stack. */
void path_append_function(const PathStep *step, GString *text);
