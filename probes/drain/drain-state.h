/* What the drain's own files share. Nothing here is within the traced program's reach. */
#pragma once

#include "probes/drain/calls-drain.h"
#include "probes/drain/cpu-drain.h"
#include "probes/drain/drain.h"
#include "probes/drain/heap-drain.h"
#include "probes/emit.h"
#include "probes/tally-delta.h"
#include "weft/block.h"

#define EVENT_SIZE_TYPICAL 80

struct drained_thread {
	uint64_t tail;
	uint64_t published_until; /* It has published everything earlier. */
	uint64_t pending_since;   /* The time of a record that a subject has read and kept, or 0. */
	uint32_t busy;
	uint32_t defined_epoch; /* An epoch. */
	bool abandoned;         /* It exited with locks held, and keeps its slot to say so. */
	bool stuck;
	int32_t tid;
	char name[THREAD_NAME_SIZE];
	struct drained_thread_heap heap;
	struct drained_thread_calls calls;
	struct drained_thread_cpu cpu;
};

struct drain {
	struct arena *arena;
	struct tick_converter *tick_converter;
	struct image_identity identity;
	enum backend way;
	uint64_t image;
	uint64_t started;
	void (*on_launch)(const struct arena_launch *launch, void *data);
	void *on_launch_data;
	void (*on_long_wait)(const struct long_wait *wait, void *data);
	void *on_long_wait_data;

	uint64_t now; /* The start of this pass. */
	uint64_t previous_pass;
	uint64_t epoch_began;
	uint64_t watermark;
	uint64_t tallies_emitted_at;
	uint64_t bytes_emitted;    /* Roughly. */
	uint64_t bytes_in_epoch;   /* Those that count towards its end. */
	uint64_t definition_bytes; /* What it takes to define this epoch's. */
	uint64_t wait_limit_ns;
	uint64_t waiting_signature;
	uint64_t deadlock_signature;
	uint64_t unnumbered; /* Events that threads have emitted themselves. */
	unsigned abandoned_slots;
	uint32_t mode_emitted;
	uint32_t epoch;
	uint32_t sequence;
	uint32_t sequence_at_watermark;
	bool joined; /* No session was listening when the image began. */
	bool epoch_requested;
	bool paused; /* No session was listening since the last epoch began. */
	bool damaged;
	uint64_t lost[LOSS_CAUSES];

	uint8_t bypasses[ARENA_BYPASSES]; /* What was last emitted of each. */

	struct block lock_block;
	struct block_state lock_block_state;
	struct drain_heap heap;
	struct drain_calls calls;
	struct drain_cpu cpu;
	struct tally_delta tally;

	/* What this epoch has defined. */
	uint64_t modules_defined[BITMAP_WORDS(ARENA_MODULES + 1)];
	uint32_t highest_stack_defined;
	char path[4096];
	uint64_t addresses[STACK_DEPTH_MAX];
	uint16_t modules[STACK_DEPTH_MAX];
	uint64_t stacks_defined[BITMAP_WORDS(ARENA_WORDS)];

	struct drained_thread threads[ARENA_THREADS];
};

/* An event that is skipped still takes a number, so that the reader sees it missing. */
static inline struct origin drain_origin(struct drain *drain, uint64_t time, int32_t tid)
{
	drain->bytes_emitted += EVENT_SIZE_TYPICAL;
	drain->bytes_in_epoch += EVENT_SIZE_TYPICAL;
	if (++drain->sequence == 0)
		drain->sequence = 1;
	return (struct origin){ time, drain->image, drain->identity.pid, tid, drain->sequence };
}

/* A session may leave a mode's event off, so that one takes no number. */
static inline struct origin drain_mode_origin(const struct drain *drain)
{
	return (struct origin){ drain->now, drain->image, drain->identity.pid, 0, 0 };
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
#define drain_emit_mode(drain, event, ...) emit_from(drain_mode_origin(drain), event, ##__VA_ARGS__)

/* A wait is known by the ticks at which it began, since their conversion is not repeatable. */
static inline void drain_check_long_wait(struct drain *drain, const struct lock_identity *lock,
					 uint64_t began_ticks, uint64_t ended_ticks)
{
	if (!drain->wait_limit_ns || !lock_kind_is_held(lock->kind) || ended_ticks <= began_ticks ||
	    tick_converter_duration_ns(drain->tick_converter, ended_ticks - began_ticks) <=
		    drain->wait_limit_ns)
		return;
	if (drain->on_long_wait)
		drain->on_long_wait(&(struct long_wait){ lock, began_ticks, ended_ticks },
				    drain->on_long_wait_data);
}

/* Emits a block, if it has anything, as an event whose last arguments are its words and size. */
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
	 * Passes on the entries of this subject that start @words, and returns how many words they
	 * took, or 0 if they are damaged. The program can still write there.
	 */
	size_t (*read_entries)(struct drain *drain, int index, const uint64_t *words, size_t count);
	/* The thread's ring is empty for this pass. If it has @exited, its slot is cleared next. */
	void (*end_thread)(struct drain *drain, int index, bool exited);
	/* After all threads. The @last pass must leave nothing behind. */
	void (*end_pass)(struct drain *drain, bool last);
	void (*begin_epoch)(struct drain *drain);
};

extern const struct drain_subject lock_drain, heap_drain, calls_drain, cpu_drain;

/* definitions.c: each emits its subject unless this epoch has, and ignores an id that is wrong. */

/* For a new epoch. It can @repeat all the stacks of the last. */
void definitions_begin_epoch(struct drain *drain, bool repeat);
void definitions_ensure_module(struct drain *drain, uint32_t id);
void definitions_emit_stack(struct drain *drain, uint32_t id);
void definitions_ensure_thread(struct drain *drain, int index);

/* Also emits the module that it finds. */
uint32_t definitions_find_module(struct drain *drain, uint64_t address);

static inline bool definitions_have_stack(const struct drain *drain, uint32_t id)
{
	return id <= STACK_ID_LOST || id >= ARENA_WORDS ||
	       drain->stacks_defined[id / 64] >> id % 64 & 1;
}

static inline void definitions_ensure_stack(struct drain *drain, uint32_t id)
{
	if (!definitions_have_stack(drain, id))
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

/* tallies.c: takes the counts, and emits the lock orders that have been used since. */

void lock_tallies_emit(struct drain *drain);

/* bypasses.c: emits those that are new or have changed, or with @repeat all of them. */

void bypasses_emit(struct drain *drain, bool repeat);

/* checkpoint.c */

/* Fails if the thread is not waiting, or is just changing that. */
bool checkpoint_read_wait(const struct arena_thread *slot, bool stopped, struct record *wait);

/* With @stopped, the threads are known to be standing still, wherever they were. */
void checkpoint_emit(struct drain *drain, uint64_t time, bool stopped);

/* Whether the thread holds any lock that no other thread has released. */
bool checkpoint_has_holds(const struct arena_thread *slot);

/* Emit the holds that a thread leaves behind, and those of shared locks that a process does. */
void checkpoint_emit_thread_end(struct drain *drain, int index);
void checkpoint_emit_image_end(struct drain *drain);
