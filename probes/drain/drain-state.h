/*
 * The drain's state, and the functions that its files share. The state is kept outside the arena,
 * so under `weft record` the traced program cannot change it.
 */
#pragma once

#include "probes/drain/arena-reader.h"
#include "probes/drain/blocking-drain.h"
#include "probes/drain/drain.h"
#include "probes/drain/futex-drain.h"
#include "probes/drain/live-heap.h"
#include "probes/drain/lock-filter.h"
#include "probes/drain/long-calls.h"
#include "probes/drain/memory-drain.h"
#include "probes/drain/threads-drain.h"
#include "probes/emit.h"
#include "probes/weft.h"
#include "weft/heap-block.h"
#include "weft/settings.h"

#define EVENT_SIZE_TYPICAL 80

/* The CPU may read a thread's clock slightly before its busy mark is stored. This covers that. */
#define WATERMARK_MARGIN_NS (100 * NS_PER_US)

struct record_block {
	struct block block;
	struct block_state state;
};

struct drained_thread_heap {
	uint64_t time; /* That of the thread's last entry. */
	/* Its last HEAP_LOCK entry. Each block that needs it repeats it. */
	struct lock_identity lock;
	uint32_t site;
};

struct drain_heap {
	struct block block;
	struct heap_block_state state;
	bool block_has_lock;
	bool was_on;
	uint32_t missed_frees;
	enum heap_mode mode; /* This and the next two are the values of the last pass. */
	uint32_t epoch;
	uint64_t interval;
};

struct drained_thread_cpu {
	uint32_t tail;
	uint32_t obstacle_epoch; /* The last epoch in which the obstacle was emitted. */
};

struct drain_cpu {
	uint64_t period_ns; /* 0 unless stacks are sampled. */
	bool is_optional;
	bool has_clock;
	clockid_t clock;     /* The process's CPU clock. */
	uint64_t clock_ns;   /* Its last reading. */
	uint64_t emitted_ns; /* The reading up to which the CPU time has been emitted. */
	uint64_t emitted_at;
};

#define PENDING_CALLS_MAX 256

struct call_position {
	uint32_t path;
	uint32_t depth;
};

/* A function entry that is not emitted until its call has lasted for the minimum duration. */
struct pending_call {
	uint64_t time;
	uint32_t path;
	uint32_t dropped_calls; /* How many calls inside this one were dropped. */
};

struct drained_thread_calls {
	uint64_t ticks; /* The time of the last entry that was read from the ring. */
	uint64_t time;  /* The time of the last step that was added to a block. */
	struct call_position position;
	uint32_t position_epoch; /* The last epoch in which the position was emitted. */
	uint32_t pending;
	uint64_t dropped_calls; /* How many calls were dropped since the last step. */
	uint64_t lost;
};

struct drain_calls {
	uint32_t mode;
	uint32_t mode_epoch;
	uint32_t hook_ps;
	uint32_t untimed_hook_ps;
	const struct call_pattern *patterns; /* Or NULL. */
	uint64_t shortest_ns;
	uint64_t tallies_emitted_at;

	struct block steps;
	struct call_position steps_begin;
	struct block tallies;
	struct block untimed;
	struct block paths;

	uint32_t highest_path_defined;
	uint64_t paths_defined[BITMAP_WORDS(CALL_PATHS)];
	/* The threads in later slots keep all their calls, however short. */
	struct pending_call pending[FIRST_THREADS][PENDING_CALLS_MAX];
};

struct drained_thread {
	uint64_t tail;
	uint64_t published_until; /* The thread has published every record before this time. */
	uint64_t pending_since;   /* The time of a record that was read but is pending, or 0. */
	uint32_t busy;
	uint32_t defined_epoch; /* The last epoch in which the thread was defined. */
	bool abandoned;         /* It exited with locks held. Its slot is kept to list them. */
	bool stuck;
	int32_t tid;
	char name[THREAD_NAME_SIZE];
	struct drained_thread_heap heap;
	struct drained_thread_calls calls;
	struct drained_thread_cpu cpu;
};

/* The bytes that drain_take_growth() has yet to take. */
struct drain_growth {
	uint64_t by_subject[SUBJECTS + 1];
	uint64_t short_waits; /* These two are parts of the locks' bytes. */
	uint64_t lock_tallies;
	uint64_t taken; /* The value of bytes_emitted when it last did. */
};

struct drain {
	struct arena *arena;
	struct arena_reader *reader; /* It is @own_reader. Even a look-up may map an extent. */
	struct tick_converter *tick_converter;
	struct image_identity identity;
	enum backend backend;
	uint64_t image;
	uint64_t started;
	void (*on_launch)(const struct arena_launch *launch, void *data);
	void *on_launch_data;
	void (*on_long_wait)(const struct long_wait *wait, void *data);
	void *on_long_wait_data;
	void (*on_generated_code)(uint64_t address, void *data);
	void *on_generated_code_data;
	const struct patch_note *(*take_patch_note)(void);

	uint64_t now; /* The start of this pass. */
	uint64_t previous_pass;
	uint64_t epoch_began;
	uint64_t watermark;
	uint64_t tallies_emitted_at;
	uint64_t bytes_emitted;    /* An estimate, as are the next two. */
	uint64_t bytes_in_epoch;   /* The bytes that count towards ending the epoch. */
	uint64_t definition_bytes; /* The size of this epoch's stacks and call paths. */
	struct drain_growth growth;
	uint64_t epoch_bytes; /* The size at which an epoch ends early. */
	uint64_t wait_limit_ns;
	uint64_t waiting_signature;
	uint64_t deadlock_signature;
	uint64_t unnumbered; /* Events that threads have emitted themselves. */
	unsigned abandoned_slots;
	uint32_t lock_mode_emitted;
	uint32_t epoch;
	uint32_t sequence;
	uint32_t sequence_at_watermark;
	bool joined; /* No session was listening when the image began. */
	bool epoch_requested;
	bool paused; /* No session was listening since the last epoch began. */
	bool damaged;
	uint64_t lost[LOSS_CAUSES];

	uint8_t bypasses[ARENA_BYPASSES]; /* The state in which each was last emitted. */

	struct record_block lock_block;
	struct record_block sync_block;
	struct lock_filter filter;
	uint64_t filter_watermark; /* That of the filter's input. */
	int32_t filter_tid;        /* The thread whose records the filter is passing on, or 0. */
	struct drain_futex futex;
	struct drain_heap heap;
	struct drain_live_heap live_heap;
	struct drain_memory memory;
	struct drain_calls calls;
	struct long_calls long_calls;
	struct drain_cpu cpu;
	struct drain_blocking blocking;
	struct drain_threads lives;
	struct tally_delta tally;

	struct arena_reader own_reader;

	/* What this epoch has defined. */
	uint64_t modules_defined[BITMAP_WORDS(ARENA_ALL_MODULES + 1)];
	uint32_t highest_stack_defined;
	char path[4096];
	uint64_t addresses[STACK_DEPTH_MAX];
	uint16_t modules[STACK_DEPTH_MAX];
	uint64_t stacks_defined[BITMAP_WORDS(STACK_IDS)];

	struct drained_thread threads[ARENA_THREADS];
};

/* Returns the slot with this index. One that does not exist yet looks like a free one. */
static inline struct arena_thread *drain_slot_at(const struct drain *drain, int index)
{
	return arena_reader_entry(drain->reader, TABLE_THREADS, threads, index)
		       ?: &drain->reader->missing_slot;
}

/* Returns the index of a thread's slot, or -1. */
int drain_find_index(const struct drain *drain, int32_t tid);

static inline const struct arena_thread *drain_find_slot(const struct drain *drain, int32_t tid)
{
	int index = drain_find_index(drain, tid);

	return index < 0 ? NULL : drain_slot_at(drain, index);
}

/* An event that is skipped still takes a number, so that the reader sees it missing. */
static inline struct origin drain_origin(struct drain *drain, uint64_t time, int32_t tid)
{
	drain->bytes_emitted += EVENT_SIZE_TYPICAL;
	drain->bytes_in_epoch += EVENT_SIZE_TYPICAL;
	if (++drain->sequence == 0)
		drain->sequence = 1;
	return (struct origin){ time, drain->image, drain->identity.pid, tid, drain->sequence };
}

#define emit_from(source, event, ...)                                              \
	do {                                                                       \
		struct origin origin = source;                                     \
                                                                                   \
		if (emit_begin()) {                                                \
			lttng_ust_tracepoint(weft, event, &origin, ##__VA_ARGS__); \
			emit_end();                                                \
		}                                                                  \
	} while (0)

#define drain_emit(drain, event, time, tid, ...) \
	emit_from(drain_origin(drain, time, tid), event, ##__VA_ARGS__)

/* Emits weft:lock_@event or weft:sync_@event, whichever @record belongs in. */
#define drain_emit_record(drain, event, time, tid, record, ...)                            \
	do {                                                                               \
		if (record_is_sync(record))                                                \
			drain_emit(drain, sync_##event, time, tid, record, ##__VA_ARGS__); \
		else                                                                       \
			drain_emit(drain, lock_##event, time, tid, record, ##__VA_ARGS__); \
	} while (0)

/* A mode event takes no sequence number, because a session may have it disabled. */
#define drain_emit_mode(drain, event, ...)                                                         \
	emit_from(((struct origin){ drain->now, drain->image, drain->identity.pid, 0, 0 }), event, \
		  ##__VA_ARGS__)

/*
 * Reports a wait for a lock to the callback if it is over the limit. The wait is identified by the
 * ticks at which it began, because converting them twice may give different nanoseconds.
 */
static inline void drain_check_long_wait(struct drain *drain, const struct lock_identity *lock,
					 uint64_t began_ticks, uint64_t ended_ticks)
{
	if (!drain->wait_limit_ns || !wait_kind_has_holder(lock->kind) ||
	    ended_ticks <= began_ticks ||
	    tick_converter_duration_ns(drain->tick_converter, ended_ticks - began_ticks) <=
		    drain->wait_limit_ns)
		return;
	if (drain->on_long_wait)
		drain->on_long_wait(&(struct long_wait){ lock, began_ticks, ended_ticks },
				    drain->on_long_wait_data);
}

/* Emits a block unless it is empty. The event's last arguments are the block's words and size. */
#define drain_emit_block(drain, event, block, tid, ...)                                     \
	do {                                                                                \
		if (!(block)->size)                                                         \
			break;                                                              \
		block_pad(block);                                                           \
		drain_emit(drain, event, (block)->time, tid, ##__VA_ARGS__, (block)->words, \
			   (block)->size);                                                  \
		(drain)->bytes_emitted += (block)->size;                                    \
		(drain)->bytes_in_epoch += (block)->size;                                   \
		(block)->size = 0;                                                          \
	} while (0)

/* How one subject is drained. Any member may be NULL. @index is that of a thread's slot. */
struct drain_subject {
	/*
	 * Reads this subject's entries at the start of @words. Returns how many words they take, or
	 * 0 if they are damaged. The program can still write to @words.
	 */
	size_t (*read_entries)(struct drain *drain, int index, const uint64_t *words, size_t count);
	/* Called after a thread's ring is read. If it has @exited, its slot is cleared next. */
	void (*end_thread)(struct drain *drain, int index, bool exited);
	/* Called after all threads. The @last pass must emit everything that is pending. */
	void (*end_pass)(struct drain *drain, bool last);
	void (*begin_epoch)(struct drain *drain);
};

extern const struct drain_subject lock_drain, heap_drain, calls_drain, cpu_drain;

/* definitions.c. An "ensure" function defines an id once in each epoch, if the id is valid. */

/* Forgets what has been defined. With @repeat, it emits all of the last epoch's stacks again. */
void definitions_begin_epoch(struct drain *drain, bool repeat);
void definitions_ensure_module(struct drain *drain, uint32_t id);
/* Copies a module. Returns its path, which lasts until the next is read, or NULL for a bad id. */
const char *definitions_read_module(struct drain *drain, uint32_t id, struct arena_module *module);
/* Defines the module, or else the generated code, that @address lies in. */
void definitions_ensure_code(struct drain *drain, uint64_t address, uint32_t module);
void definitions_emit_stack(struct drain *drain, uint32_t id);
void definitions_ensure_thread(struct drain *drain, int index);

/* Emits the bypasses that are new or have changed, or with @repeat all of them. */
void definitions_emit_bypasses(struct drain *drain, bool repeat);
/* Returns the id of the module at @address, and makes sure that it is defined. */
uint32_t definitions_find_module(struct drain *drain, uint64_t address);

static inline void definitions_ensure_stack(struct drain *drain, uint32_t id)
{
	if (id > STACK_ID_LOST && id < STACK_IDS && !bitmap_test(drain->stacks_defined, id))
		definitions_emit_stack(drain, id);
}

static inline void definitions_ensure_lock(struct drain *drain, const struct lock_identity *lock)
{
	definitions_ensure_stack(drain, lock->init_site);
	if (lock->module)
		definitions_ensure_module(drain, lock->module);
}

static inline void definitions_ensure_record(struct drain *drain, const struct record *record)
{
	definitions_ensure_stack(drain, record->stack);
	definitions_ensure_stack(drain, record->site);
	definitions_ensure_lock(drain, &record->lock);
}

/* lock-drain.c */

void lock_drain_emit(struct drain *drain, int32_t tid, struct record *record);

/* Does the same for a record whose times are already in nanoseconds. */
void lock_drain_emit_converted(struct drain *drain, int32_t tid, const struct record *record);

/* Bypasses the filter. The record may stay in a block until lock_drain_emit_blocks(). */
void lock_drain_write(struct drain *drain, int32_t tid, const struct record *record);
void lock_drain_emit_blocks(struct drain *drain, int32_t tid);

/* checkpoint.c */

/* Copies the thread's wait. Fails if it is not waiting, or is just beginning or ending a wait. */
bool checkpoint_read_wait(const struct arena_thread *slot, bool stopped, struct record *wait);

/* The addresses of the locks that live threads hold, as a set that may also match others. */
#define HELD_LOCK_BITS 4096

struct held_locks {
	uint64_t bits[BITMAP_WORDS(HELD_LOCK_BITS)];
};

void checkpoint_find_held_locks(struct drain *drain, struct held_locks *held);

/* Whether @wait is for a condition whose mutex is held, so that it could not return now. */
bool checkpoint_needs_held_mutex(const struct held_locks *held, const struct record *wait);

/* @stopped says that the threads are standing still, so even a busy thread's wait is read. */
void checkpoint_emit(struct drain *drain, uint64_t time, bool stopped);

/* Whether the thread holds any lock that no other thread has released. */
bool checkpoint_has_holds(const struct arena_thread *slot);

/* These emit the holds that a thread leaves behind, and the shared holds that a process leaves. */
void checkpoint_emit_thread_end(struct drain *drain, int index);
void checkpoint_emit_image_end(struct drain *drain);

/* calls-drain.c */

/* Reads the process's call mode, and emits it when it changes and once in each epoch. */
void calls_drain_read_mode(struct drain *drain);

/* A path that does not exist is all zeroes. */
struct call_path calls_drain_read_path(struct drain *drain, uint32_t number);

/* Defines a path and its ancestors. calls_drain_flush_paths() emits the definitions. */
void calls_drain_define(struct drain *drain, uint32_t path);
void calls_drain_flush_paths(struct drain *drain);

/* call-steps.c: the trace mode. */

size_t call_steps_read(struct drain *drain, int index, const uint64_t *words, size_t count);

/* Emits the thread's block. If @last is set, no more flushes follow for this thread. */
void call_steps_flush(struct drain *drain, int index, bool last);

/* call-tallies.c: the profile and tick modes. */

void call_tallies_emit(struct drain *drain, int index, bool last);
void call_tallies_release(struct drain *drain, int index);
