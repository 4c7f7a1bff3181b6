/*
 * Emits checkpoints. A checkpoint lists the holds and waits that are open at the start of an epoch,
 * however long ago they began. The threads are not stopped for it, so a lock that changes owner at
 * that moment may be missing.
 */
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "probes/drain/sampled-waits.h"
#include "weft/hash.h"

bool checkpoint_read_wait(const struct arena_thread *slot, bool stopped, struct record *wait)
{
	uint32_t busy = CMM_LOAD_SHARED(slot->busy);

	/* These pair with the barriers in guard_clear_busy() and guard_set_busy(). */
	cmm_smp_rmb();
	*wait = slot->wait;
	cmm_smp_rmb();
	return wait->lock.address &&
	       (stopped || (busy % 2 == 0 && CMM_LOAD_SHARED(slot->busy) == busy));
}

static size_t held_bit(uint64_t address)
{
	return (address * HASH_MULTIPLIER >> 32) % HELD_LOCK_BITS;
}

void checkpoint_find_held_locks(struct drain *drain, struct held_locks *held)
{
	*held = (struct held_locks){ 0 };
	bitmap_for_each(index, drain->arena->threads_used, ARENA_THREADS) {
		const struct arena_thread *slot = drain_slot_at(drain, index);
		uint32_t count = CMM_LOAD_SHARED(slot->hold_count);

		if (CMM_LOAD_SHARED(slot->state) != THREAD_LIVE)
			continue;
		for (uint32_t age = 1; age <= MIN(count, ARENA_HOLDS); age++) {
			size_t bit = held_bit(slot->holds[(count - age) % ARENA_HOLDS].lock);

			held->bits[bit / 64] |= 1ULL << bit % 64;
		}
	}
}

bool checkpoint_needs_held_mutex(const struct held_locks *held, const struct record *wait)
{
	return wait->lock.kind == LOCK_CONDITION && wait->mutex &&
	       bitmap_test(held->bits, held_bit(wait->mutex));
}

static void emit_wait(struct drain *drain, int index, uint64_t time, bool stopped,
		      const struct held_locks *held)
{
	struct record wait;

	if (!checkpoint_read_wait(drain_slot_at(drain, index), stopped, &wait))
		return;
	futex_drain_describe_open(drain, index, &wait);
	wait.time = tick_converter_ns(drain->tick_converter, wait.time);
	if (wait.time > time)
		return;
	/* A condition wait has only its caller until it ends, unless the sampler has seen it. */
	wait.stack =
		threads_drain_open_stack(drain, drain->threads[index].tid, wait.time) ?: wait.stack;
	definitions_ensure_thread(drain, index);
	definitions_ensure_record(drain, &wait);
	drain_emit_record(drain, waiting, time, drain->threads[index].tid, &wait);
	lock_filter_list_wait(drain, drain->threads[index].tid, &wait);
	if (!checkpoint_needs_held_mutex(held, &wait))
		return;
	wait.lock = (struct lock_identity){ wait.mutex, definitions_find_module(drain, wait.mutex),
					    .kind = LOCK_MUTEX };
	drain_emit(drain, sync_waiting, time, drain->threads[index].tid, &wait);
}

/* Returns the id of the stack at which the hold began, if it has one. */
static uint32_t stack_of(const struct arena_hold *hold)
{
	if (hold->site & SITE_IS_STACK)
		return (uint32_t)hold->site;
	return hold->flags & HOLD_OUTER_IS_STACK ? (uint32_t)hold->outer : STACK_ID_NONE;
}

/* Emits those of the thread's holds that have all of @flags. */
static void emit_holds(struct drain *drain, int index, uint64_t time, bool abandoned,
		       unsigned flags)
{
	const struct arena_thread *slot = drain_slot_at(drain, index);
	const struct drained_thread *thread = &drain->threads[index];
	uint32_t count = CMM_LOAD_SHARED(slot->hold_count);

	for (uint32_t age = count < ARENA_HOLDS ? count : ARENA_HOLDS; age > 0; age--) {
		struct arena_hold hold = slot->holds[(count - age) % ARENA_HOLDS];

		cmm_barrier();
		if (!hold_is_live(&hold) || (hold.flags & flags) != flags)
			continue;

		bool has_stack = hold.site & SITE_IS_STACK;
		uint64_t call = has_stack ? 0 : hold.site - 1;
		struct record record = {
			.since = hold.since > HOLD_SLOW_UNLOCK
					 ? tick_converter_ns(drain->tick_converter, hold.since)
					 : 0,
			.site = stack_of(&hold),
			.lock = { hold.lock, definitions_find_module(drain, hold.lock),
				  .kind = hold.kind,
				  .generation = hold.flags & LOCK_SHARED ? 0 : hold.generation,
				  .flags = (hold.flags & ~HOLD_OUTER_IS_STACK) |
					   (abandoned ? LOCK_ABANDONED : 0) },
		};
		uint32_t call_module = definitions_find_module(drain, call);

		definitions_ensure_thread(drain, index);
		definitions_ensure_record(drain, &record);
		drain_emit_record(drain, held, time, thread->tid, &record, call, call_module);
	}
}

static void emit_file_holds(struct drain *drain, uint64_t time, bool abandoned)
{
	const struct arena_file_holds *holds = &drain->arena->file_holds;
	uint32_t used = CMM_LOAD_SHARED(holds->used);

	for (uint32_t i = 0; i < MIN(used, ARENA_FILE_HOLDS); i++) {
		if (CMM_LOAD_SHARED(holds->entries[i].state) != FILE_HOLD_LIVE)
			continue;
		/* Pairs with the barrier in the runtime's insert(). */
		cmm_smp_rmb();

		struct arena_file_hold hold = holds->entries[i];

		cmm_barrier();

		int index = drain_find_index(drain, hold.tid);
		struct record record = {
			.since = tick_converter_ns(drain->tick_converter, hold.since),
			.site = hold.site,
			.lock = hold.lock,
		};

		record.lock.flags |= abandoned ? LOCK_ABANDONED : 0;
		if (index >= 0 && drain->threads[index].tid == hold.tid)
			definitions_ensure_thread(drain, index);
		definitions_ensure_record(drain, &record);
		drain_emit(drain, sync_held, time, hold.tid, &record, 0, MODULE_ID_NONE);
	}
}

void checkpoint_emit(struct drain *drain, uint64_t time, bool stopped)
{
	struct held_locks held;

	checkpoint_find_held_locks(drain, &held);
	lock_filter_begin_checkpoint(drain, time);
	bitmap_for_each(index, drain->arena->threads_used, ARENA_THREADS) {
		const struct arena_thread *slot = drain_slot_at(drain, index);

		if (CMM_LOAD_SHARED(slot->state) != THREAD_LIVE && !drain->threads[index].abandoned)
			continue;
		cmm_smp_rmb();
		drain->threads[index].tid = CMM_LOAD_SHARED(slot->tid);
		emit_holds(drain, index, time, drain->threads[index].abandoned, 0);
		if (!drain->threads[index].abandoned)
			emit_wait(drain, index, time, stopped, &held);
	}
	emit_file_holds(drain, time, false);
	sampled_waits_emit_checkpoint(drain, time);
	if (CMM_LOAD_SHARED(drain->arena->is_attached))
		drain_emit(drain, attached, time, 0, CMM_LOAD_SHARED(drain->arena->is_outside));
}

bool checkpoint_has_holds(const struct arena_thread *slot)
{
	uint32_t count = CMM_LOAD_SHARED(slot->hold_count);

	for (uint32_t age = 1; age <= count && age <= ARENA_HOLDS; age++) {
		if (hold_is_live(&slot->holds[(count - age) % ARENA_HOLDS]))
			return true;
	}
	return false;
}

void checkpoint_emit_thread_end(struct drain *drain, int index)
{
	emit_holds(drain, index, drain->now, true, 0);
}

void checkpoint_emit_image_end(struct drain *drain)
{
	if (drain->damaged)
		return;
	bitmap_for_each(index, drain->arena->threads_used, ARENA_THREADS) {
		if (CMM_LOAD_SHARED(drain_slot_at(drain, index)->state) == THREAD_LIVE)
			emit_holds(drain, index, drain->now, true, LOCK_SHARED);
	}
	emit_file_holds(drain, drain->now, true);
}
