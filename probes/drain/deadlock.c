/*
 * Notices a deadlock while the program hangs. It starts by marking every thread that has waited
 * long as stuck. It then keeps unmarking each one that waits for no stuck thread. Those that remain
 * are in a cycle, or wait for a thread that is.
 */
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "probes/drain/sampled-waits.h"
#include "weft/hash.h"

/* After this long, a checkpoint has listed the wait, and LTTng has written it out. */
#define STUCK_NS (2200 * NS_PER_MS)

/* The search is bounded, because it is cubic at worst and the arena cannot be trusted. */
#define STEPS_MAX (1 << 22)

#define for_each_stuck(index, drain)                                        \
	bitmap_for_each(index, (drain)->arena->threads_used, ARENA_THREADS) \
		if ((drain)->threads[index].stuck)

/* A condition wait cannot return without its mutex, so it counts as a wait for that. */
static struct record read_wait(const struct arena_thread *slot)
{
	struct record wait = slot->wait;

	if (wait.lock.address && wait.lock.kind == LOCK_CONDITION && wait.mutex)
		wait.lock = (struct lock_identity){ wait.mutex, .kind = LOCK_MUTEX };
	return wait;
}

static bool has_waited_long(struct drain *drain, int index, const struct held_locks *held)
{
	struct record wait = drain_slot_at(drain, index)->wait;
	bool may_never_end =
		checkpoint_needs_held_mutex(held, &wait) ||
		(wait_kind_of(wait.lock.kind)->can_deadlock && !(wait.lock.flags & LOCK_TIMED));

	return wait.lock.address && may_never_end &&
	       tick_converter_ns(drain->tick_converter, wait.time) + STUCK_NS < drain->now;
}

static bool holds_file_lock(const struct arena *arena, int32_t tid, const struct record *wait)
{
	const struct arena_file_holds *holds = &arena->file_holds;

	for (uint32_t i = 0; i < MIN(CMM_LOAD_SHARED(holds->used), ARENA_FILE_HOLDS); i++) {
		const struct arena_file_hold *hold = &holds->entries[i % ARENA_FILE_HOLDS];

		if (hold->state == FILE_HOLD_LIVE && hold->tid == tid &&
		    hold->lock.address == wait->lock.address &&
		    !(hold->lock.flags & wait->lock.flags & LOCK_READER))
			return true;
	}
	return false;
}

static bool blocks_wait(const struct drain *drain, int index, const struct record *wait)
{
	const struct arena_thread *other = drain_slot_at(drain, index);
	uint32_t count = CMM_LOAD_SHARED(other->hold_count);

	if (wait_kind_is_for_thread(wait->lock.kind))
		return other->tid == wait->holder;
	if (wait->lock.kind == LOCK_FILE)
		return !drain->threads[index].abandoned &&
		       holds_file_lock(drain->arena, other->tid, wait);
	/* A reader may be queued behind a writer that waits. */
	if (wait->lock.flags & LOCK_READER && other->wait.lock.address == wait->lock.address &&
	    !(other->wait.lock.flags & LOCK_READER))
		return true;
	/* The list has only the newest holds, but the lock may have named its holder. */
	if (count > ARENA_HOLDS && other->tid == wait->holder)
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
	const struct record *wait = &drain_slot_at(drain, index)->wait;

	return wait->lock.address && wait->holder == drain->threads[index].tid;
}

/* Whether the holder was left behind by a fork, or has exited and has no slot. */
static bool holder_is_gone(struct drain *drain, int index, uint64_t *steps)
{
	struct record wait = read_wait(drain_slot_at(drain, index));

	if (!(wait.lock.flags & (LOCK_INHERITED | LOCK_ABANDONED)))
		return false;
	bitmap_for_each(other, drain->arena->threads_used, ARENA_THREADS) {
		if (++*steps > STEPS_MAX || blocks_wait(drain, other, &wait))
			return false;
	}
	return true;
}

static bool waits_for_stuck_thread(struct drain *drain, int index, uint64_t *steps)
{
	struct record wait = read_wait(drain_slot_at(drain, index));

	for_each_stuck(other, drain) {
		if (++*steps > STEPS_MAX || blocks_wait(drain, other, &wait))
			return true;
	}
	return waits_for_itself(drain, index) || holder_is_gone(drain, index, steps);
}

static uint64_t wait_signature(struct drain *drain)
{
	uint64_t signature = 0;

	for_each_stuck(index, drain) {
		if (!drain->threads[index].abandoned)
			signature = signature * 31 + drain_slot_at(drain, index)->wait.time;
	}
	return signature;
}

static bool is_awaited(struct drain *drain, int index, uint64_t *steps)
{
	for_each_stuck(other, drain) {
		struct record wait = read_wait(drain_slot_at(drain, other));

		if (++*steps > STEPS_MAX || blocks_wait(drain, index, &wait))
			return true;
	}
	return false;
}

static bool search_slots(struct drain *drain)
{
	uint64_t steps = 0;
	struct held_locks held;

	checkpoint_find_held_locks(drain, &held);
	bitmap_for_each(index, drain->arena->threads_used, ARENA_THREADS)
		drain->threads[index].stuck =
			drain->threads[index].abandoned || has_waited_long(drain, index, &held);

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
		uint64_t wanted = drain_slot_at(drain, index)->wait.lock.address;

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

bool drain_detect_deadlock(struct drain *drain)
{
	if (drain->damaged || !drain->epoch)
		return false;

	bool is_found =
		CMM_LOAD_SHARED(drain->arena->is_attached) &&
		sampled_waits_detect_deadlock(drain, drain->now - MIN(drain->now, STUCK_NS));

	return search_slots(drain) || is_found;
}
