/*
 * The state of the activity store, and the functions that its files share. See activity.h.
 *
 * inputs.c adds what the trace says to each thread's tracks, and lives.c keeps the threads. Stacks
 * and objects are numbers until names.c names them, when their image ends. After the last image,
 * slices.c merges each thread's tracks, and activity.c answers queries.
 */
#pragma once

#include "analysis/activity/activity.h"
#include "analysis/activity/track.h"

/* A trace's times are cut to this, so that the sum of two cannot overflow. */
#define TIME_MAX (INT64_MAX / 2)

/* Its clocks and counters are cut to this, which is nine years. */
#define COUNTER_MAX (TIME_MAX / 16)

/* A wait, a blocking call or a sample. Its stacks and object are numbers in the store, or 0. */
struct entry {
	int64_t to;
	int64_t from;
	int64_t woken;
	/* For a call, the thread's CPU clock at its end, or 0. For a sample, its weight. */
	int64_t cpu_ns;
	uint32_t stack;
	uint32_t object;
	uint32_t waker_stack;
	uint32_t lock;
	int32_t waker_pid; /* It is 0 if only the thread is known. */
	int32_t waker_tid;
	uint16_t kind;
	uint16_t flags; /* Of SliceFlag. */
	bool is_nonblocking;
};

/* One reading of the kernel's counters. One that is not known keeps its earlier value. */
struct counters {
	int64_t time;
	int64_t running;
	int64_t runnable;
	int64_t switches;
	unsigned known; /* Of enum thread_clock. */
};

/* The tracks of entries that each thread has. Those that can hold waits come first. */
enum input {
	INPUT_WAITS,
	INPUT_SHARED_WAITS, /* These are swept late, and so are in no order with the others. */
	INPUT_CALLS,
	INPUT_SEEN_BLOCKED, /* What the collector saw from outside. */
	INPUT_SHORT_CALLS,
	INPUT_CPU_SAMPLES,
	INPUTS
};

struct inputs {
	Track entries[INPUTS];
	Track counters;
};

struct life {
	ThreadLife thread;     /* It comes first, so that either pointer gives the other. */
	struct life *same_tid; /* The host's previous thread with this tid. */
	struct inputs *inputs; /* It is freed once the slices are made. */
	Track slices;
	struct counters first_counters; /* Its time is 0 unless they are known from before. */
	struct counters last_counters;
	int32_t creator_tid;
	uint32_t routine;
	bool has_start;
	bool has_end;
	bool is_lttngs; /* liblttng-ust started it for itself. */
	bool executed;  /* Its image ended with an exec. */
};

/* A Slice as it is kept in the file. */
struct stored_slice {
	int64_t to;
	int64_t from;
	int64_t moment; /* When it was woken, or else when it was sampled. */
	uint32_t stack;
	uint32_t object;
	uint32_t waker; /* The thread's index plus one, or 0. */
	uint32_t waker_stack;
	uint32_t lock;
	uint8_t unexplained_switches;
	uint8_t kind;
	uint16_t state : 2;
	uint16_t flags : 14;
};

/* A part of a hold during which the number of waiters stayed the same. */
struct stored_hold {
	int64_t released; /* The end of the whole hold. */
	int64_t from;
	int64_t to;
	uint64_t caused_ns;
	uint32_t stack;
	uint32_t site;
	uint32_t lock;
	int32_t tid;
	bool reader;
	bool is_summed;
};

/* A part of a thread's time that lies in the span of --under. */
struct stretch {
	int64_t to;
	int64_t from;
};

struct object {
	WaitObject named; /* It comes first, so that either pointer gives the other. */
	const char *host;
	const Process *process; /* It is NULL for a lock that is shared between processes. */
	Track holds;
};

typedef struct {
	TrackFile *file;
	GPtrArray *lives;
	GHashTable *by_tid; /* Maps a host and a tid to the latest such life. */
	GPtrArray *stacks;  /* The first of these is NULL, as is the first object. */
	GPtrArray *objects;
	GHashTable *cpu_limits; /* By process. */
	/* These three belong to spans.c. */
	GPtrArray *span_threads;
	GHashTable *spans_by_tid;
	GHashTable *span_processes;
} Store;

/* What the store keeps for an image while it is being read. */
typedef struct {
	Store *store;
	Image *image;
	GPtrArray *lives;
	GHashTable *stack_numbers;
	GHashTable *lock_numbers;   /* By LockStats. */
	GHashTable *object_numbers; /* By the id in the trace. */
	bool has_all_waits;
	bool has_cpu_samples;
	enum look_obstacle obstacle;
	CpuLimits limits;
	uint64_t throttled_ns; /* The cgroup's total at the latest event, if @limits is set. */
	CallObserver *observe_call;
	void *observer;
} ImageActivity;

static inline Store *store_of(const Profile *profile)
{
	return profile_result(profile, &activity_subject);
}

/* Converts a time on a clock whose zero is at @origin_ns. */
static inline int64_t store_time_from(int64_t origin_ns, uint64_t time)
{
	return CLAMP(origin_ns, 0, TIME_MAX - COUNTER_MAX) + (int64_t)MIN(time, COUNTER_MAX);
}

static inline int64_t store_time(const Image *image, uint64_t time)
{
	return store_time_from(image->origin_ns, time);
}

/* activity.c */

ImageActivity *image_activity(Image *image);

/* inputs.c */

extern const NamedHandler inputs_handlers[];

/* Follows the image's wait sweep. */
void inputs_observe(ImageActivity *activity);

/* lives.c */

/* Returns the thread of this image that had @tid at @time. It is added if it is new. */
struct life *lives_get(ImageActivity *activity, int32_t tid, int64_t time);

/* Does the same for a thread that starts at @time, and may have the tid of an earlier one. */
struct life *lives_start(ImageActivity *activity, int32_t tid, int64_t time);

/* Finds a thread in any image of the host. @pid is 0 if it is not known. Returns NULL if none. */
struct life *lives_find(const Store *store, const char *host, int32_t pid, int32_t tid,
			int64_t time);

/* Frees the memory that a thread needs only while events are added to it. */
void life_flush(struct life *life);
void life_free_inputs(struct life *life);
void life_free(void *life);

void lives_end_image(ImageActivity *activity, uint64_t time);

/* Links each thread to its creator, and sorts them. */
void lives_finish(Store *store);

/* names.c. Each function returns a number in the store, or 0 if there is nothing to name. */

uint32_t names_stack(ImageActivity *activity, uint32_t id);
uint32_t names_cause(ImageActivity *activity, Cause cause);
uint32_t names_sample(ImageActivity *activity, RawFrame running, uint32_t callers);
uint32_t names_lock(ImageActivity *activity, const LockStats *stats);
uint32_t names_object(ImageActivity *activity, uint32_t id);

void names_init(ImageActivity *activity);
void names_deinit(ImageActivity *activity);

/* Names all that the image has numbered. */
void names_resolve(ImageActivity *activity);

/* spans.c */

void spans_init(Store *store);
void spans_deinit(Store *store);

/* Returns the thread's track of struct stretch, or NULL if it has none. */
const Track *spans_selected_of(const Store *store, const ThreadLife *life);

/* slices.c */

void slices_make(const Store *store, struct life *life);
