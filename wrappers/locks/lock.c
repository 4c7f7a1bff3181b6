#include "wrappers/locks/lock.h"

#include "runtime/locks/lock-fork.h"
#include "runtime/locks/lock-stamp.h"
#include "runtime/locks/lock-table.h"
#include "runtime/locks/tally.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"
#include "wrappers/locks/mutex-type.h"

/* The outer word (see lock-site.h) is in place only if the wrapper came here by a tail call. */
#define OUTER_WORD(caller) (CALLER() == (caller) ? LOCK_SITE_OUTER_WORD() : 0)

/* This is 50 us. See may_delay_retake(). */
#define RETAKE_MIN_TICKS (clock_rough_hz(weft_runtime.clock) / 20000)

#define HANDOFF_COUNTS 256

static uint32_t handoff_counts[HANDOFF_COUNTS];

static bool was_taken(int result)
{
	return result == 0 || result == EOWNERDEAD;
}

static bool may_be_shared(const struct lock_type *type, const void *lock)
{
	return type->may_be_shared && type->may_be_shared(lock);
}

static unsigned flags_of(const struct lock_type *type, const void *lock)
{
	return type->flags | (may_be_shared(type, lock) ? LOCK_SHARED : 0);
}

uint64_t lock_hold_start_time(const struct lock_type *type, const void *lock)
{
	/* Waiters in other processes are not in this process's table of waiters. */
	bool needed = waiters_present(waiters_read(lock), lock) || may_be_shared(type, lock);

	return needed ? process_now() : 0;
}

void lock_begin_hold(const struct lock_type *type, void *lock, unsigned flags, uint64_t since,
		     uintptr_t caller, uint64_t outer)
{
	const uint32_t *stamp = lock_stamp_find((uintptr_t)lock, type->kind);
	uint64_t details = hold_details(stamp ? CMM_LOAD_SHARED(*stamp) : 0, type->kind,
					flags | flags_of(type, lock));
	struct arena_hold hold = { (uintptr_t)lock, caller, outer, since, .details = details };
	bool counted = backend_counts_all_locks() && !backend_ignores_caller(caller) &&
		       !lock_kind_is_sync(type->kind);
	bool pass_through = site_is_pass_through(caller);
	struct guard guard;

	/* A thread gets its slot when it first enters the guard. */
	if ((counted || pass_through || !thread_has_slot()) && guard_enter(&guard)) {
		if (guard.slot && pass_through)
			hold.site = weft_site_with_callers(guard.slot, caller);
		if (guard.slot && counted)
			weft_tally_acquisition(guard.slot, &hold, caller);
		guard_leave(&guard);
	}
	if (hold.tally && !hold.since)
		hold.since = process_now();
	if (thread_has_slot()) {
		holds_trim(weft_thread.slot);
		holds_make_room(weft_thread.slot);
		holds_push(weft_thread.slot, hold);
	}
}

/* Ends a hold that is another thread's, or is from before a fork, or began unseen. */
static NOINLINE void end_unlisted_hold(const struct lock_type *type, void *lock,
				       struct release *release)
{
	release->hold = (struct arena_hold){ (uintptr_t)lock, .kind = type->kind,
					     .flags = flags_of(type, lock) };
	if (!backend_traces_locks())
		return;

	unsigned holders = type->releasable_holds ? type->releasable_holds(lock) : 0;
	int32_t owner = type->owner ? type->owner(lock) : 0;
	int32_t self = thread_id();
	int32_t acquirer = 0;

	if (!holders || owner == self)
		return;
	if (CMM_LOAD_SHARED(weft_process.image))
		acquirer = weft_holds_take_over(lock, owner, holders, &release->hold);
	if (!acquirer)
		acquirer = weft_lock_fork_remove(lock, &release->hold.site) ?: owner;
	release->acquirer = acquirer == self ? 0 : acquirer;
}

void lock_end_hold(const struct lock_type *type, void *lock, struct release *release)
{
	release->acquirer = 0;
	release->flags = 0;
	if (!thread_has_slot() || !holds_remove(weft_thread.slot, lock, &release->hold))
		end_unlisted_hold(type, lock, release);
	if (caa_unlikely(release->hold.since == HOLD_SLOW_UNLOCK)) {
		release->hold.since = 0;
		weft_lock_life((uintptr_t)lock, type->kind);
	}
	if (release->hold.tally)
		tally_release(&release->hold, process_now());
	release->waiters_before = waiters_read(lock);
	release->time = 0;
}

static uint32_t *handoff_count(const void *mutex)
{
	return &handoff_counts[((uintptr_t)mutex * HASH_MULTIPLIER >> 32) % HANDOFF_COUNTS];
}

uint32_t lock_count_handoffs(const void *mutex)
{
	return CMM_LOAD_SHARED(*handoff_count(mutex));
}

/*
 * A thread that blocks on its way out of a condition wait sets only the lock's own bit. But that
 * bit is also set whenever the holder has itself waited. Such a hold has a time, and it counts only
 * if it lasts longer than a thread takes to wake up.
 */
static bool may_delay_retake(const struct lock_type *type, const struct arena_hold *hold)
{
	return type->has_waiters((const void *)hold->lock) &&
	       (!hold->since || process_now() - hold->since >= RETAKE_MIN_TICKS);
}

bool lock_is_awaited(const struct lock_type *type, struct release *release)
{
	const void *lock = (const void *)release->hold.lock;

	if (type->stays_locked && type->stays_locked(lock))
		return false;

	bool is_awaited = waiters_present(release->waiters_before, lock) ||
			  (release->hold.flags & LOCK_SHARED && type->has_waiters(lock));

	if (!type->may_be_retaken || !type->may_be_retaken(lock) || !backend_traces_waits())
		return is_awaited;
	if (!is_awaited && !may_delay_retake(type, &release->hold))
		return false;
	release->flags = is_awaited ? 0 : RECORD_SYNC;
	CMM_STORE_SHARED(*handoff_count(lock), lock_count_handoffs(lock) + 1);
	return true;
}

/* Waits for a lock after the first try has failed. Sets *@since to the time when it was taken. */
static int contend(const struct lock_type *type, void *lock, const struct deadline *deadline,
		   uintptr_t caller, uint64_t *since)
{
	struct record wait = { .lock = { (uintptr_t)lock, .kind = type->kind,
					 .flags = flags_of(type, lock) |
						  (deadline ? LOCK_TIMED : 0) } };
	struct guard guard;
	int result;

	if (backend_ignores_caller(caller) || !guard_enter_with_slot(&guard)) {
		result = type->block(lock, deadline);
		*since = lock_hold_start_time(type, lock);
		return result;
	}
	weft_wait_prepare(guard.slot, &wait, caller, true);
	/* A short hold has ended by now, and then no other thread needs to learn of this one. */
	*since = lock_hold_start_time(type, lock);
	result = type->try(lock);
	if (result != EBUSY) {
		guard_leave(&guard);
		return result;
	}
	wait_announce(&wait);
	*since = wait.time;
	result = type->try(lock);
	if (result == EBUSY)
		weft_wait_begin(guard.slot, &wait, type->owner ? type->owner(lock) : 0);
	guard_leave(&guard);

	if (result == EBUSY) {
		result = type->block(lock, deadline);
		/* The line arrives while the wait's end is recorded. */
		prefetch_for_writing(waiters_bucket(lock));
		if (guard_enter_with_slot(&guard)) {
			*since = weft_wait_end(guard.slot, &wait, result, 0);
			guard_leave(&guard);
		}
	}
	waiters_leave(lock);
	return result;
}

INLINE_CALLS int lock_acquire(const struct lock_type *type, void *lock,
			      const struct deadline *deadline, uintptr_t caller)
{
	if (!backend_traces_locks())
		return type->block(lock, deadline);

	prefetch_for_writing(lock);

	/* Read the clock before taking the lock, so that doing so keeps nobody waiting. */
	uint64_t since = lock_hold_start_time(type, lock);
	int result = type->try(lock);

	if (result == EBUSY)
		result = contend(type, lock, deadline, caller, &since);
	if (was_taken(result))
		lock_begin_hold(type, lock, deadline ? LOCK_TRIED : 0, since, caller,
				OUTER_WORD(caller));
	return result;
}

int lock_try(const struct lock_type *type, void *lock, int (*try)(void *), uintptr_t caller)
{
	if (!backend_traces_locks())
		return try(lock);

	uint64_t since = lock_hold_start_time(type, lock);
	int result = try(lock);
	struct guard guard;

	if (was_taken(result)) {
		lock_begin_hold(type, lock, LOCK_TRIED, since, caller, OUTER_WORD(caller));
	} else if (result == EBUSY && !backend_ignores_caller(caller) &&
		   !lock_kind_is_sync(type->kind) && guard_enter_with_slot(&guard)) {
		struct lock_identity identity = { (uintptr_t)lock, .kind = type->kind,
						  .flags = flags_of(type, lock) };

		weft_tally_failed_try(guard.slot, identity,
				      site_is_pass_through(caller)
					      ? weft_site_with_callers(guard.slot, caller)
					      : caller);
		guard_leave(&guard);
	}
	return result;
}

int lock_hand_off_late(const struct release *release, uintptr_t caller)
{
	struct guard guard;

	if (waiters_arrived(release->waiters_before,
			    waiters_read_after_unlock((const void *)release->hold.lock)) &&
	    guard_enter_with_slot(&guard)) {
		weft_handoff(guard.slot, release, caller);
		guard_leave(&guard);
	}
	return 0;
}

INLINE_CALLS int lock_release(const struct lock_type *type, void *lock, uintptr_t caller)
{
	struct release release;
	struct guard guard;
	int result;

	lock_end_hold(type, lock, &release);
	if (release.hold.flags & HOLD_OUTER_IS_STACK && release.hold.tally)
		weft_lock_site_learn(&release.hold, caller);
	if (!backend_traces_locks() || (type->stays_locked && type->stays_locked(lock)))
		return type->unlock(lock);
	if (!lock_is_awaited(type, &release) || !guard_enter_with_slot(&guard)) {
		result = type->unlock(lock);
		return result ? result : lock_hand_off_late(&release, caller);
	}
	release.time = process_now();
	result = type->unlock(lock);
	if (result == 0)
		weft_handoff(guard.slot, &release, caller);
	guard_leave(&guard);
	return result;
}

INLINE_CALLS int lock_acquire_mutex(pthread_mutex_t *mutex, uintptr_t caller)
{
	return lock_acquire(&mutex_type, mutex, NULL, caller);
}

INLINE_CALLS int lock_try_mutex(pthread_mutex_t *mutex, uintptr_t caller)
{
	return lock_try(&mutex_type, mutex, mutex_type_trylock, caller);
}

INLINE_CALLS int lock_release_mutex(pthread_mutex_t *mutex, uintptr_t caller)
{
	return lock_release(&mutex_type, mutex, caller);
}
