/* The result of the lock subject: who waited for whom, the deadlocks and the inversions. */
#pragma once

#include "analysis/profile/subject.h"
#include "analysis/sums/sum-reader.h"
#include "analysis/waits/lock-naming.h"

typedef struct {
	const Stack *stack;
	bool reader;
	bool retakes; /* It waited for a mutex on its way out of a condition wait. */
	uint64_t waits;
	uint64_t wait_ns;
	uint64_t
		retake_ns; /* For a condition, the further time that went to waits for its mutex. */
	uint64_t overtakes; /* How often a reader took the lock while it was waiting to write. */
	ThreadSet threads;
} WaiterRow;

/* How long one holder kept one waiter waiting. */
typedef struct {
	const WaiterRow *waiter;
	uint64_t wait_ns;
} Pairing;

/* The part of a holder's blame during which it was itself waiting for @lock. */
typedef struct {
	const char *lock;
	const char *root_lock;
	const Stack *root;
	ThreadSet threads;
	uint64_t wait_ns;
} ChainRow;

/* Something that another subject knows about holders, such as what they allocated. */
typedef struct {
	const char *json_key;
	void (*write_text)(const struct TextWriter *out, const void *data);
	struct json_object *(*convert)(struct JsonWriter *out, const void *data);
} DetailKind;

typedef struct {
	const DetailKind *kind;
	void *data; /* It belongs to the other subject, and is NULL if there is nothing to say. */
} HolderDetail;

/* One stack that held the lock. For a wait that has no holder, it is the stack that ended it. */
typedef struct {
	CauseKind kind;
	bool reader;
	const Stack *stack;
	const Stack *acquired_at; /* It is NULL if it is not known. */
	Release release;
	/* It is set only if another thread unlocked, and may be NULL even then. */
	const Stack *released_at;
	uint64_t blame_ns;
	ThreadSet threads;
	GPtrArray *pairings;
	GPtrArray *chains;
	GArray *details; /* Of HolderDetail. */
} HolderRow;

typedef struct {
	const Stack *stack;
	Tally tally;
} SiteRow;

/* One of the longest waits, with the longest hold within it or the thread that ended it. */
typedef struct {
	uint64_t began_ns; /* It counts from when the trace began, as --from does. */
	uint64_t wait_ns;
	ThreadName thread;
	const Stack *stack;
	ThreadName holder;
	const Stack *holder_stack; /* It is NULL if the holder is not known. */
	bool timed_out;
	bool unfinished;
} WorstWaitRow;

/* One host's part of a row. */
typedef struct {
	struct LockRow *row;
	Histogram durations; /* lock_rows_finish() empties it into the last four members. */
	const Process *process;
	uint64_t address;
	uint64_t count;
	uint64_t waits;
	uint64_t wait_ns;
	uint64_t p99_ns;
	uint64_t longest_ns;
} LockPart;

/* One lock, or several that share a row. Every list in it is sorted with the largest first. */
typedef struct LockRow {
	const Process *process; /* This and the address are those of the first part. */
	GPtrArray *parts; /* Of LockPart. There is at least one, and at most one for each host. */
	const char *name;
	enum lock_kind kind;
	bool shared;
	uint64_t count;
	bool count_is_minimum;
	uint64_t address;
	const char *file; /* Where the variable is defined, or NULL. */
	unsigned line;
	OriginKind origin_kind;
	const Stack *origin_site;
	const Stack *origin_stack; /* origin_site has only those of its frames in the name. */
	uint64_t waits;
	uint64_t unfinished;
	uint64_t timeouts;
	uint64_t wait_ns;
	/* These two leave out what a recording with --waits=off does not see. */
	uint64_t pthread_waits;
	uint64_t pthread_wait_ns;
	uint64_t p99_ns;
	uint64_t longest_ns;
	Tally tally;
	GPtrArray *holders;
	GPtrArray *waiters;
	GPtrArray *sites;
	GPtrArray *worst_waits;
	Histogram durations;
	uint64_t handoffs;       /* How many holds ended while somebody waited. */
	Histogram awaited_holds; /* The lengths of those whose start is known. */
	uint64_t median_hold_ns;
} LockRow;

typedef struct {
	ThreadName thread;
	bool exited;
	GArray *holds; /* Of LockUse. */
	LockUse wants;
	uint64_t wait_ns;
} StuckThread;

typedef enum {
	DEADLOCK_CYCLE,
	DEADLOCK_SELF,
	DEADLOCK_EXITED,
	DEADLOCK_FORKED, /* The holder is a thread of the process that forked this one. */
} DeadlockKind;

typedef struct {
	DeadlockKind kind;
	const Process *process;
	GPtrArray *threads; /* Each thread waits for the next. */
} Deadlock;

typedef struct {
	LockUse held;
	LockUse taken;
	bool tried;
	int32_t tid; /* It is 0 if several threads did so. */
} LockOrder;

typedef enum {
	VERDICT_POSSIBLE,
	VERDICT_SINGLE_THREAD,
	VERDICT_OUTER_LOCK,
	VERDICT_READERS,
	VERDICT_TRY_LOCK,
} Verdict;

typedef struct {
	Verdict verdict;
	const char *outer_lock;
	const Process *process;
	GArray *orders;
} Inversion;

typedef struct {
	GPtrArray *locks; /* Of LockRow, the longest waited for first. */
	GPtrArray *waits; /* The same, for the kinds of wait that have no holder. */
	GPtrArray *deadlocks;
	GPtrArray *inversions; /* Those that could deadlock come first. */
	bool has_lock_events;  /* If not, an empty list does not mean that nobody waited. */
	bool has_all_locks;    /* It was recorded with --locks=all. */
	uint64_t min_wait_ns;  /* The largest --min-wait of the recordings, or 0. */
	SumTotals summed;
	const LockRow *chosen; /* The only row to show, or NULL. */

	/* These are needed only while the trace is being read. */
	GHashTable *index;   /* See get_entry() in lock-row.c. */
	GHashTable *shared;  /* Of SharedLocks, by host. */
	Examples unrecorded; /* The processes whose locks were turned off. */
} LockProfile;

extern const Subject lock_subject;
extern const Metric lock_wait_metric, lock_blame_metric, lock_wait_count_metric, other_wait_metric,
	other_blame_metric, other_wait_count_metric, typical_hold_time_metric;

/* Every profile has one, even if locks were not recorded. */
static inline LockProfile *lock_profile(const Profile *profile)
{
	return profile_result(profile, &lock_subject);
}

/*
 * Chooses the row that @wanted names, for the text and the JSON to show alone and in full. It is a
 * name, a part of only one name, or a rank: "2" among the locks, or "w2" among the other waits.
 */
bool lock_profile_choose(const Profile *profile, const char *wanted, GError **error);

/* Says how many summed waits may or may not lie in the selection, or returns NULL if none. */
char *lock_sums_describe_doubt(const Profile *profile);

/* Gives every holder an empty detail of this kind. */
void lock_profile_add_detail(const LockProfile *locks, const DetailKind *kind);

/* Returns where to store the data of a detail that lock_profile_add_detail() added. */
void **holder_row_detail(const HolderRow *holder, const DetailKind *kind);

/* Whether a recording with --waits=off would have the waiter too. */
static inline bool waiter_row_is_pthread(const LockRow *row, const WaiterRow *waiter)
{
	return !lock_kind_is_sync(row->kind) && !waiter->retakes;
}

bool lock_row_has_process(const LockRow *row, const Process *process);

/* Returns where the holder took the lock, or NULL if that is unknown or only inside a wrapper. */
const Stack *holder_row_site(const HolderRow *holder);

/* These return the words that the reports and their JSON use. */
const char *cause_kind_name(CauseKind kind);
const char *release_name(Release release);
const char *deadlock_kind_name(DeadlockKind kind);
const char *verdict_name(Verdict verdict);
