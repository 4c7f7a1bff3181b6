#include <sys/mman.h>
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "probes/drain/ring-reader.h"
#include "weft/settings.h"

#define EPOCH_NS NS_PER_S

/* A busy epoch ends sooner, so that a snapshot of LTTng's default buffers holds a whole one. */
#define EPOCH_BYTES (512 << 10)

/* But it must be this many times as large as its definitions, which the next epoch repeats. */
#define EPOCH_TO_DEFINITIONS_RATIO 8

/* At most this many slots are kept for threads that exited with locks held. */
#define ABANDONED_SLOTS_MAX 64

/* A ring that held this much is drained again sooner, well before it can fill. */
#define BUSY_RING_SIZE (RING_SEGMENTS * SEGMENT_SIZE / 32)

/* A thread that is stopped in the middle of a record delays the watermark by at most this long. */
#define WATERMARK_DELAY_MAX_NS (2 * NS_PER_S)

/* A process that only waits emits a watermark this often, to show that it is still there. */
#define WATERMARK_WAITING_NS (100 * NS_PER_MS)

#define PREFETCH_WORDS 64

struct pass {
	uint64_t watermark;
	uint64_t fullest_ring;
	bool has_waiters;
};

/* The last one has no entries in the rings. */
static const struct drain_subject *const subjects[] = {
	[SUBJECT_LOCKS] = &lock_drain,        [SUBJECT_HEAP] = &heap_drain,
	[SUBJECT_CALLS] = &calls_drain,       [SUBJECT_CPU] = &cpu_drain,
	[SUBJECT_BLOCKING] = &blocking_drain, [SUBJECT_MEMORY] = &memory_drain,
	[SUBJECTS] = &threads_drain,
};

/* Counts what the statement emits as that subject's. */
#define charge_to(subject, statement)                                                     \
	do {                                                                              \
		uint64_t bytes_before = drain->bytes_emitted;                             \
                                                                                          \
		statement;                                                                \
		drain->growth.by_subject[subject] += drain->bytes_emitted - bytes_before; \
	} while (0)

#define subjects_call(step, ...)                                                          \
	do {                                                                              \
		for (size_t subject = 0; subject < CAA_ARRAY_SIZE(subjects); subject++) { \
			if (subjects[subject]->step)                                      \
				charge_to(subject, subjects[subject]->step(__VA_ARGS__)); \
		}                                                                         \
	} while (0)

struct drain *drain_create(struct arena *arena, const struct image_identity *identity,
			   enum backend backend, struct tick_converter *tick_converter)
{
	struct drain *drain = mmap(NULL, sizeof *drain, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (drain == MAP_FAILED)
		return NULL;
	drain->arena = drain->own_reader.arena = arena;
	drain->reader = &drain->own_reader;
	drain->reader->is_shared = backend == BACKEND_RECORD;
	drain->tick_converter = tick_converter;
	drain->identity = *identity;
	drain->identity.command[COMMAND_SIZE - 1] = '\0';
	drain->backend = backend;
	drain->epoch_bytes = EPOCH_BYTES;
	drain->joined = backend == BACKEND_DROPIN && !emit_is_enabled();
	drain->image = emit_image_id(identity->pid, identity->started);
	drain->started = tick_converter_ns(tick_converter, identity->started);
	drain->now = drain->started;
	return drain;
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	live_heap_clear(drain);
	mapped_table_clear(&drain->futex.classes.by_stack);
	arena_reader_deinit(drain->reader);
	munmap(drain, sizeof *drain);
}

void drain_allow_extents(struct drain *drain, uint32_t count)
{
	drain->reader->shared_extents = count;
}

void drain_watch_launches(struct drain *drain,
			  void (*on_launch)(const struct arena_launch *launch, void *data),
			  void *data)
{
	drain->on_launch = on_launch;
	drain->on_launch_data = data;
}

void drain_watch_long_waits(struct drain *drain, uint64_t limit_ns,
			    void (*on_long_wait)(const struct long_wait *wait, void *data),
			    void *data)
{
	drain->wait_limit_ns = limit_ns;
	drain->on_long_wait = on_long_wait;
	drain->on_long_wait_data = data;
}

void drain_limit_epochs(struct drain *drain, uint64_t bytes)
{
	drain->epoch_bytes = MIN(bytes, EPOCH_BYTES);
}

uint64_t drain_bytes_emitted(const struct drain *drain)
{
	return drain->bytes_emitted;
}

bool drain_has_losses(const struct drain *drain)
{
	for (enum loss_cause cause = 0; cause < LOSS_CAUSES; cause++) {
		if (drain->lost[cause] && !(cause == LOSS_CPU_SAMPLE && drain->cpu.is_optional))
			return true;
	}
	return drain->damaged;
}

void drain_request_epoch(struct drain *drain)
{
	drain->epoch_requested = true;
}

void drain_note_gap(struct drain *drain)
{
	drain->epoch_requested = drain->paused = true;
}

static struct arena_thread *get_slot(const void *drain, int index)
{
	return drain_slot_at(drain, index);
}

int drain_find_index(const struct drain *drain, int32_t tid)
{
	return arena_find_slot(drain->arena, tid, get_slot, drain);
}

static void read_ring(struct drain *drain, int index, struct ring_reader *reader)
{
	const uint64_t *words;
	size_t count;

	while ((words = ring_reader_peek(reader, &count))) {
		unsigned subject = entry_subject(CMM_LOAD_SHARED(*words));
		size_t taken = 0;

		/* The entries are in another CPU's cache. */
		__builtin_prefetch(words + PREFETCH_WORDS);
		if (subject < SUBJECTS && subjects[subject]->read_entries)
			charge_to(subject, taken = subjects[subject]->read_entries(drain, index,
										   words, count));
		ring_reader_skip(reader, taken);
	}
}

static void release_slot(struct drain *drain, int index)
{
	drain->abandoned_slots -= drain->threads[index].abandoned;
	memset(drain_slot_at(drain, index), 0, offsetof(struct arena_thread, frames));
	drain->threads[index] = (struct drained_thread){ 0 };
	bitmap_release(drain->arena->threads_used, index);
}

static void retire_thread(struct drain *drain, int index, struct ring_reader *reader)
{
	ring_reader_close(reader);
	if (checkpoint_has_holds(drain_slot_at(drain, index)) &&
	    drain->abandoned_slots < ABANDONED_SLOTS_MAX) {
		drain->abandoned_slots++;
		drain->threads[index].abandoned = true;
	} else {
		release_slot(drain, index);
	}
}

static void drain_slot(struct drain *drain, int index, struct pass *pass)
{
	struct arena_thread *slot = drain_slot_at(drain, index);
	struct drained_thread *thread = &drain->threads[index];
	uint32_t state = CMM_LOAD_SHARED(slot->state);
	uint32_t busy = CMM_LOAD_SHARED(slot->busy);

	/* Another thread may unlock what this one left locked. */
	if (thread->abandoned && !checkpoint_has_holds(slot)) {
		release_slot(drain, index);
		return;
	}
	if (state == THREAD_STARTING || thread->abandoned)
		return;
	/* Pairs with the barriers in thread.c and in guard_clear_busy(). */
	cmm_smp_rmb();
	thread->tid = CMM_LOAD_SHARED(slot->tid);

	struct ring_reader reader = ring_reader_begin(drain->reader, &slot->ring, thread->tail);

	if (reader.head != reader.tail)
		definitions_ensure_thread(drain, index);
	pass->fullest_ring = MAX(pass->fullest_ring, reader.head - reader.tail);
	read_ring(drain, index, &reader);
	subjects_call(end_thread, drain, index, state == THREAD_EXITED);
	thread->tail = reader.tail;
	drain->damaged = reader.damaged || state > THREAD_EXITED;

	if (state == THREAD_EXITED) {
		retire_thread(drain, index, &reader);
		return;
	}
	/* A guarded section that the previous pass did not see began after that pass did. */
	if (busy % 2 == 0)
		thread->published_until = drain->now;
	else if (busy != thread->busy)
		thread->published_until = drain->previous_pass;
	thread->busy = busy;
	if (drain->now - thread->published_until < WATERMARK_DELAY_MAX_NS)
		pass->watermark = MIN(pass->watermark, thread->published_until);
	if (thread->pending_since)
		pass->watermark = MIN(pass->watermark, thread->pending_since);

	struct record wait;

	pass->has_waiters |= CMM_LOAD_SHARED(slot->wait.lock.address) != 0;
	if (drain->wait_limit_ns && checkpoint_read_wait(slot, false, &wait))
		drain_check_long_wait(drain, &wait.lock, wait.time,
				      clock_ticks(drain->tick_converter->source));
}

/* Returns false if the table has been overwritten. */
static bool drain_launches(struct drain *drain)
{
	struct arena *arena = drain->arena;

	bitmap_for_each(index, arena->launches_used, ARENA_LAUNCHES) {
		if (!CMM_LOAD_SHARED(arena->launches[index].ready))
			continue;
		/* Pairs with the barrier in weft_launch_note(). */
		cmm_smp_rmb();

		struct arena_launch launch = arena->launches[index];

		if ((uint32_t)launch.kind > LAUNCH_FORK)
			return false;
		CMM_STORE_SHARED(arena->launches[index].ready, 0);
		bitmap_release(arena->launches_used, index);
		launch.path[sizeof launch.path - 1] = '\0';
		if (drain->on_launch)
			drain->on_launch(&launch, drain->on_launch_data);
		drain_emit(drain, launch, tick_converter_ns(drain->tick_converter, launch.time), 0,
			   &launch);
	}
	return true;
}

static void drain_losses(struct drain *drain)
{
	for (enum loss_cause cause = 0; cause < LOSS_CAUSES; cause++) {
		uint64_t total = CMM_LOAD_SHARED(drain->arena->lost[cause]);

		if (total > drain->lost[cause])
			drain_emit(drain, loss, drain->now, 0, cause, total - drain->lost[cause]);
		drain->lost[cause] = total;
	}
}

static void begin_epoch(struct drain *drain, uint64_t time, bool stopped)
{
	uint32_t executable = drain->damaged ? 0 : CMM_LOAD_SHARED(drain->arena->executable);
	/* A session that has just joined may have seen a few events of the last epoch. */
	bool renewed = drain->backend == BACKEND_DROPIN && drain->epoch_requested &&
		       !drain->paused && drain->epoch;

	lock_filter_end_epoch(drain);
	CMM_STORE_SHARED(drain->arena->epoch, ++drain->epoch);
	drain->epoch_began = drain->now;
	drain_emit(drain, epoch, time, 0, drain->epoch, drain->paused && drain->epoch > 1, renewed);
	definitions_begin_epoch(drain, renewed);
	definitions_ensure_module(drain, executable);
	drain_emit(drain, process, time, 0, &drain->identity, drain->started, executable,
		   drain->backend, drain->joined);
	if (!drain->damaged) {
		checkpoint_emit(drain, time, stopped);
		definitions_emit_bypasses(drain, true);
		subjects_call(begin_epoch, drain);
	}
	drain->epoch_requested = drain->paused = false;
	/* However large the checkpoint is, it must not by itself end the epoch. */
	drain->bytes_in_epoch = 0;
}

static void emit_watermark(struct drain *drain, uint64_t time)
{
	uint32_t threads = drain->damaged ? 0 : CMM_LOAD_SHARED(drain->arena->threads_started);

	drain->watermark = MAX(drain->watermark, time);
	drain_emit(drain, watermark, drain->watermark, 0, threads, drain->unnumbered);
	drain->sequence_at_watermark = drain->sequence;
}

/* Nothing more is read from the arena. The threads soon find their rings full, and give up. */
static void mark_damaged(struct drain *drain)
{
	drain->damaged = true;
	if (!drain->epoch)
		begin_epoch(drain, drain->now, false);
	drain_emit(drain, loss, drain->now, 0, LOSS_ARENA_DAMAGED, 1);
}

/* Under weft record, the records of this pass are lost, so no reader may take epoch 1 for whole. */
static void pause_epochs(struct drain *drain)
{
	drain_note_gap(drain);
	if (drain->backend == BACKEND_RECORD && !drain->epoch)
		drain->epoch = 1;
}

static struct pass run_pass(struct drain *drain, uint64_t no_later_than, bool last)
{
	struct arena *arena = drain->arena;
	uint64_t magic = CMM_LOAD_SHARED(arena->magic);

	/* Pairs with the barrier in process_begin_image(). */
	cmm_smp_rmb();
	drain->previous_pass = drain->now;
	drain->now = MIN(tick_converter_now(drain->tick_converter), no_later_than);

	struct pass pass = { .watermark = drain->now };

	/* The arena reaches the collector a moment before the process starts to use it. */
	if (drain->damaged ||
	    (magic == (drain->backend == BACKEND_RECORD ? ARENA_STARTING : 0) && !drain->epoch))
		return pass;
	if (magic != ARENA_MAGIC) {
		mark_damaged(drain);
		return pass;
	}

	/* The trace may be about to be cut, so emit the tallies now and not when they are due. */
	last |= drain->epoch_requested && !drain->paused && drain->epoch;
	if (!emit_is_enabled())
		pause_epochs(drain);
	else if (!drain->epoch || drain->epoch_requested ||
		 drain->now >= drain->epoch_began + EPOCH_NS ||
		 drain->bytes_in_epoch >= MAX(drain->epoch_bytes,
					      EPOCH_TO_DEFINITIONS_RATIO * drain->definition_bytes))
		begin_epoch(drain, drain->now, false);

	threads_drain_begin_pass(drain);
	pass.has_waiters = drain->lives.waits_open;
	bitmap_for_each(index, arena->threads_used, ARENA_THREADS) {
		drain_slot(drain, index, &pass);
		if (drain->damaged || drain->reader->has_failed) {
			mark_damaged(drain);
			return pass;
		}
	}
	subjects_call(end_pass, drain, last);
	pass.watermark -= WATERMARK_MARGIN_NS;
	charge_to(SUBJECT_LOCKS,
		  pass.watermark = lock_filter_end_pass(drain, pass.watermark, last));
	definitions_emit_bypasses(drain, false);
	if (!drain_launches(drain)) {
		mark_damaged(drain);
		return pass;
	}
	drain_losses(drain);
	CMM_STORE_SHARED(arena->heartbeat, clock_ticks(drain->tick_converter->source));
	CMM_STORE_SHARED(arena->passes, arena->passes + 1);
	return pass;
}

uint64_t drain_pass(struct drain *drain)
{
	struct pass pass = run_pass(drain, UINT64_MAX, false);

	if (drain->sequence != drain->sequence_at_watermark ||
	    (pass.has_waiters && drain->now >= drain->watermark + WATERMARK_WAITING_NS))
		emit_watermark(drain, pass.watermark);
	if (pass.fullest_ring > BUSY_RING_SIZE)
		return NS_PER_MS;
	/* A burst of traced calls can fill a ring in 3 ms. */
	return drain->calls.mode == CALLS_TRACE ? 2 * NS_PER_MS : DRAIN_INTERVAL_NS;
}

bool drain_may_rest(const struct drain *drain)
{
	uint64_t longest = WATERMARK_WAITING_NS;

	if (drain->wait_limit_ns)
		longest = MIN(longest, drain->wait_limit_ns / 4);
	return drain->epoch && !drain->epoch_requested &&
	       clock_monotonic_ns() < drain->now + longest;
}

static void flush_at(struct drain *drain, uint64_t time)
{
	struct pass pass = run_pass(drain, time, true);

	/* A last checkpoint lists the waits that never ended, and who kept them waiting. */
	if (pass.has_waiters || !drain->epoch) {
		begin_epoch(drain, drain->now, true);
		lock_filter_end_pass(drain, drain->now, true);
	}
	emit_watermark(drain, drain->now);
}

void drain_flush(struct drain *drain)
{
	flush_at(drain, UINT64_MAX);
}

void drain_finish(struct drain *drain, enum end_reason reason, uint64_t ticks)
{
	flush_at(drain, MAX(tick_converter_ns(drain->tick_converter, ticks), drain->watermark));
	if (reason == END_EXITED)
		threads_drain_finish(drain);
	if (reason != END_DETACHED)
		checkpoint_emit_image_end(drain);
	drain_emit(drain, end, drain->now, 0, reason);
}
