/*
 * Emits checkpoints. A checkpoint lists the holds and waits that are open at the start of an epoch,
 * however long ago they began. The threads are not stopped for it, so a lock that changes owner at
 * that moment may be missing.
 */
#include "probes/drain/drain-state.h"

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

static void emit_wait(struct drain *drain, int index, uint64_t time, bool stopped)
{
	struct record wait;

	if (!checkpoint_read_wait(&drain->arena->threads[index], stopped, &wait))
		return;
	futex_drain_describe_open(drain, index, &wait);
	wait.time = tick_converter_ns(drain->tick_converter, wait.time);
	if (wait.time > time)
		return;
	definitions_ensure_thread(drain, index);
	definitions_ensure_record(drain, &wait);
	drain_emit_record(drain, waiting, time, drain->threads[index].tid, &wait);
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
	const struct arena_thread *slot = &drain->arena->threads[index];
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

void checkpoint_emit(struct drain *drain, uint64_t time, bool stopped)
{
	bitmap_for_each(index, drain->arena->threads_used, ARENA_THREADS) {
		const struct arena_thread *slot = &drain->arena->threads[index];

		if (CMM_LOAD_SHARED(slot->state) != THREAD_LIVE && !drain->threads[index].abandoned)
			continue;
		cmm_smp_rmb();
		drain->threads[index].tid = CMM_LOAD_SHARED(slot->tid);
		emit_holds(drain, index, time, drain->threads[index].abandoned, 0);
		if (!drain->threads[index].abandoned)
			emit_wait(drain, index, time, stopped);
	}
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
		if (CMM_LOAD_SHARED(drain->arena->threads[index].state) == THREAD_LIVE)
			emit_holds(drain, index, drain->now, true, LOCK_SHARED);
	}
}
