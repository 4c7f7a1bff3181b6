/*
 * The activity store says what each thread was doing at every moment of its life.
 *
 * While a trace is read, each thread's waits, samples and kernel counters go to a temporary file.
 * At the end they are merged into slices, which follow one another without a gap and have one state
 * each. Memory grows with the number of threads and stacks, but not with the length of the trace.
 *
 * The store has every thread of every process, whatever the selection's thread and pid are, because
 * a selected thread may wait for any other. It has only the selected time. It is ready when the
 * subjects' finish() hooks run, and lasts as long as the profile. Times count from the Unix epoch.
 */
#pragma once

#include "analysis/profile/subject.h"
#include "analysis/waits/lock-stats.h"

typedef enum {
	STATE_RUNNING,
	STATE_RUNNABLE, /* It could have run, but had no CPU. */
	STATE_BLOCKED,
	STATE_UNEXPLAINED,
	STATES
} ThreadState;

/* One thread, within one image. A thread that calls exec goes on as another of these. */
typedef struct ThreadLife {
	const Process *process;
	ThreadName name;
	unsigned index; /* Its position in activity_threads(). */
	int64_t began_ns;
	int64_t ended_ns;
	const Stack *routine; /* The function that it started in, or NULL. */
	/* The thread that created it or forked, or the same thread before its exec, or NULL. */
	const struct ThreadLife *creator;
	const struct ThreadLife *after_exec;
	bool is_main;
	bool is_selected;
	bool has_all_waits; /* Its image was recorded with --waits on. */
	bool has_cpu_samples;
	unsigned clocks;             /* The kernel counters that it has, of enum thread_clock. */
	enum look_obstacle obstacle; /* Why it was not sampled from outside. */
} ThreadLife;

/* A lock, condition, file, peer or child that threads waited for. */
typedef struct {
	const char *name;
	const void *row; /* For a lock or condition, this is its LockRow. Otherwise it is NULL. */
} WaitObject;

typedef enum {
	/* The slice lies within a wait or a blocking call, which @kind and @object describe. */
	SLICE_IN_WAIT = 1 << 0,
	SLICE_WAIT_BEGINS = 1 << 1, /* It is the first slice of that wait. */
	/* Its length comes from the kernel's counters, but its stack from a nearby sample. */
	SLICE_SAMPLED = 1 << 2,
	/* There was no sample, so @stack is that of the thread's next wait, or NULL. */
	SLICE_NEXT_STACK = 1 << 3,
	SLICE_TIMED_OUT = 1 << 4,
	SLICE_UNFINISHED = 1 << 5, /* The wait had not ended when the trace did. */
	SLICE_HOLDS_LOCK = 1 << 6, /* The thread held a lock, other than a condition's mutex. */
	SLICE_READER = 1 << 7,     /* It waits to read. */
	SLICE_IN_SPAN = 1 << 8,    /* It lies in the span of --under. */
	/* The wait comes from the sums of --min-wait. Its place is approximate, and it has no
	 * holds. */
	SLICE_SUMMED = 1 << 9,
} SliceFlag;

/*
 * A wait has up to three slices: running (copying or spinning), blocked, and runnable (waking up).
 * Between two waits the length of each state is known, but their order within about 10 ms is not.
 */
typedef struct {
	int64_t from_ns;
	int64_t to_ns;
	ThreadState state;
	unsigned flags;
	enum lock_kind kind; /* It is valid if the slice is blocked or in a wait. */
	const Stack *stack;  /* It is NULL if it is unknown. */
	const WaitObject *object;
	/* Who ended the wait, or held the lock for the longest part of it, or NULL. */
	const ThreadLife *waker;
	const Stack *waker_stack; /* It may be NULL. */
	int64_t woken_ns;         /* When the waker acted, or 0. */
	int64_t sampled_ns;       /* With SLICE_SAMPLED, when the sample was taken. */
	uint64_t lock;            /* Identifies a lock for activity_visit_holds(), or is 0. */
	/* Voluntary switches during the slice that no recorded wait accounts for. */
	uint32_t unexplained_switches;
} Slice;

/* Forgets the slice's sample, because that was taken outside the time that is of interest. */
static inline void slice_forget_sample(Slice *slice)
{
	*slice = (Slice){
		.from_ns = slice->from_ns,
		.to_ns = slice->to_ns,
		.state = slice->state == STATE_BLOCKED ? STATE_UNEXPLAINED : slice->state,
		.flags = (slice->flags & SLICE_IN_SPAN) | SLICE_NEXT_STACK,
		.unexplained_switches = slice->unexplained_switches,
	};
}

/* Whether it is a summed wait that held no lock, and so only seems to lie within a hold. */
static inline bool slice_is_outside_holds(const Slice *slice)
{
	return slice->flags & SLICE_SUMMED && !(slice->flags & SLICE_HOLDS_LOCK);
}

/* A part of a hold, during which the same threads were waiting for the lock. */
typedef struct {
	int64_t from_ns;
	int64_t to_ns;
	const ThreadLife *thread; /* It is NULL if the holder is not in the trace. */
	const Stack *stack;       /* As in the lock's HolderRow. It may be NULL. */
	const Stack *site;        /* Where the lock was taken, or NULL. */
	const WaitObject *object;
	uint64_t lock;      /* As in a Slice. One object may stand for many locks. */
	uint64_t caused_ns; /* The selected threads' waiting during the part, before any cut. */
	bool reader;
	bool is_summed; /* It stands for many short holds of the thread, at about this time. */
} Hold;

/* How many CPUs a process could use. It is all zeroes if that is unknown. */
typedef struct {
	unsigned cpus;
	unsigned quota;        /* Its cgroup's limit in thousandths of a CPU, or 0. */
	uint64_t throttled_ns; /* How long the cgroup was throttled during the selected time. */
} CpuLimits;

/* The arguments are valid only during the call. A visitor may start other visits. */
typedef void SliceVisitor(const Slice *slice, void *data);
typedef void HoldVisitor(const Hold *hold, void *data);

/* The store has no report, but it follows each image through a subject's hooks. */
extern const Subject activity_subject;

/* The subjects add what only they decode with these three. */
void activity_add_thread(Image *image, int32_t tid, uint64_t time);
void activity_add_cpu_sample(const Reading *reading, RawFrame running, uint32_t callers,
			     uint64_t weight_ns);
void activity_note_cpu_sampling(Image *image);

/* A long blocking call that has returned, as it is read. Its times are on the image's clock. */
typedef struct {
	uint64_t to; /* It comes first, so that a queue can be merged by it. */
	uint64_t from;
	const char *object; /* It is interned, or NULL. */
	int32_t tid;
	uint32_t stack; /* Its id in the image. */
	enum lock_kind kind;
	bool timed_out;
} BlockingCall;

typedef void CallObserver(const BlockingCall *call, void *data);

/* Has @observe called for each such call of the image, whatever the selection. */
void activity_observe_calls(Image *image, CallObserver *observe, void *data);

/* Returns every ThreadLife, in the order in which they began. */
const GPtrArray *activity_threads(const Profile *profile);

/*
 * Visits the slices between two times in order, cut to those times. They are also cut where the
 * span of --under begins and ends. It costs log n to start.
 */
void activity_visit(const Profile *profile, const ThreadLife *thread, int64_t from_ns,
		    int64_t to_ns, SliceVisitor *visit, void *data);

/*
 * Visits the holds of the lock that the slice @wait waits for, cut to the slice and in the order of
 * their ends. Only readers' holds overlap. Time that no hold covers is wake-up or unknown.
 */
void activity_visit_holds(const Profile *profile, const Slice *wait, HoldVisitor *visit,
			  void *data);

void activity_visit_all_holds(const Profile *profile, HoldVisitor *visit, void *data);

CpuLimits activity_cpu_limits(const Profile *profile, const Process *process);

/* These return the words that the reports and their JSON use. */
const char *thread_state_name(ThreadState state);
const char *look_obstacle_reason(enum look_obstacle obstacle);
