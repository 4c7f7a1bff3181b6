/*
 * Notices a deadlock while the program hangs. It starts by marking every thread that has waited
 * long as stuck. It then keeps unmarking each one that waits for no stuck thread. Those that remain
 * are in a cycle, or wait for a thread that is.
 */
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "weft/hash.h"

/* After this long, a checkpoint has listed the wait, and LTTng has written it out. */
#define STUCK_NS (2200 * NS_PER_MS)

/* The search is bounded, because it is cubic at worst and the arena cannot be trusted. */
#define STEPS_MAX (1 << 22)

#define for_each_stuck(index, drain)                                        \
	bitmap_for_each(index, (drain)->arena->threads_used, ARENA_THREADS) \
		if ((drain)->threads[index].stuck)

static bool has_waited_long(struct drain *drain, int index)
{
	struct record wait = drain->arena->threads[index].wait;

	return wait.lock.address && !(wait.lock.flags & LOCK_TIMED) &&
	       wait_kind_of(wait.lock.kind)->can_deadlock &&
	       tick_converter_ns(drain->tick_converter, wait.time) + STUCK_NS < drain->now;
}

static bool blocks_wait(const struct arena_thread *other, const struct record *wait)
{
	uint32_t count = CMM_LOAD_SHARED(other->hold_count);

	if (wait_kind_is_for_thread(wait->lock.kind))
		return other->tid == wait->holder;
	/* A reader may be queued behind a writer that waits. */
	if (wait->lock.flags & LOCK_READER && other->wait.lock.address == wait->lock.address &&
	    !(other->wait.lock.flags & LOCK_READER))
		return true;
	for (uint32_t age = 1; age <= MIN(count, ARENA_HOLDS); age++) {
		if (other->holds[(count - age) % ARENA_HOLDS].lock == wait->lock.address)
			return true;
	}
	return false;
}

/* A lock taken before a fork is in no list of holds, but the wait still names its holder. */
static bool waits_for_itself(const struct drain *drain, int index)
{
	const struct record *wait = &drain->arena->threads[index].wait;

	return wait->lock.address && wait->holder == drain->threads[index].tid;
}

/* Whether the holder was left behind by a fork, or has exited and has no slot. */
static bool holder_is_gone(struct drain *drain, int index, uint64_t *steps)
{
	const struct arena_thread *slots = drain->arena->threads;
	struct record wait = slots[index].wait;

	if (!(wait.lock.flags & (LOCK_INHERITED | LOCK_ABANDONED)))
		return false;
	bitmap_for_each(other, drain->arena->threads_used, ARENA_THREADS) {
		if (++*steps > STEPS_MAX || blocks_wait(&slots[other], &wait))
			return false;
	}
	return true;
}

static bool waits_for_stuck_thread(struct drain *drain, int index, uint64_t *steps)
{
	const struct arena_thread *slots = drain->arena->threads;
	struct record wait = slots[index].wait;

	for_each_stuck(other, drain) {
		if (++*steps > STEPS_MAX || blocks_wait(&slots[other], &wait))
			return true;
	}
	return waits_for_itself(drain, index) || holder_is_gone(drain, index, steps);
}

static uint64_t wait_signature(struct drain *drain)
{
	uint64_t signature = 0;

	for_each_stuck(index, drain) {
		if (!drain->threads[index].abandoned)
			signature = signature * 31 + drain->arena->threads[index].wait.time;
	}
	return signature;
}

static bool is_awaited(struct drain *drain, int index, uint64_t *steps)
{
	const struct arena_thread *slots = drain->arena->threads;

	for_each_stuck(other, drain) {
		struct record wait = slots[other].wait;

		if (++*steps > STEPS_MAX || blocks_wait(&slots[index], &wait))
			return true;
	}
	return false;
}

bool drain_detect_deadlock(struct drain *drain)
{
	uint64_t steps = 0;

	if (drain->damaged || !drain->epoch)
		return false;
	bitmap_for_each(index, drain->arena->threads_used, ARENA_THREADS)
		drain->threads[index].stuck =
			drain->threads[index].abandoned || has_waited_long(drain, index);

	uint64_t waiting = wait_signature(drain);

	if (waiting == drain->waiting_signature)
		return false;
	drain->waiting_signature = waiting;
	for (bool changed = true; changed;) {
		changed = false;
		for_each_stuck(index, drain) {
			struct drained_thread *thread = &drain->threads[index];

			if (!thread->abandoned && !waits_for_stuck_thread(drain, index, &steps)) {
				thread->stuck = false;
				changed = true;
			}
		}
	}

	/* Only awaited threads count, so more waiters behind a known deadlock change nothing. */
	uint64_t signature = 0;
	uint64_t unheld_locks = 0; /* One bit for each lock, however many threads wait for it. */

	for_each_stuck(index, drain) {
		uint64_t wanted = drain->arena->threads[index].wait.lock.address;

		if (is_awaited(drain, index, &steps) || waits_for_itself(drain, index))
			signature = signature * 31 + drain->threads[index].tid;
		if (holder_is_gone(drain, index, &steps))
			unheld_locks |= 1ULL << (wanted * HASH_MULTIPLIER >> 58);
	}
	signature += unheld_locks;
	if (signature == drain->deadlock_signature)
		return false;
	drain->deadlock_signature = signature;
	return signature != 0;
}
