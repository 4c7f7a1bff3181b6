#include "wrappers/futex.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "runtime/core/guard.h"
#include "runtime/futex/futex.h"
#include "runtime/locks/waiters.h"
#include "weft/futex.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

/* A call that wakes more of a futex's waiters than this counts as waking all. */
#define SINGLE_WAKES_MAX 16

struct arguments {
	long word, op, value, timeout, word2, value3;
};

/* It is a variable with a clean-up function, so that it ends even if the thread is cancelled. */
struct open_wait {
	struct record record;
	int status;
};

static long call_kernel(const struct arguments *a)
{
	return REAL(syscall)(SYS_futex, a->word, a->op, a->value, a->timeout, a->word2, a->value3);
}

static void end_wait(struct open_wait *wait)
{
	struct guard guard;

	if (guard_enter_with_slot(&guard)) {
		weft_futex_end_wait(guard.slot, &wait->record, wait->status);
		guard_leave(&guard);
	}
	waiters_leave((const void *)wait->record.lock.address);
}

/* A wrapped function, such as __cxa_guard_acquire(), may wait through syscall() in its turn. */
static bool is_inside_wait(void)
{
	const struct lock_identity *open = thread_has_slot() ? &weft_thread.slot->wait.lock : NULL;

	return open && open->address && open->kind != WAIT_FUTEX;
}

static long wait_on(struct futex_call *call, const struct arguments *arguments)
{
	struct guard guard;

	if (!call->word || is_inside_wait() || !guard_enter_with_slot(&guard))
		return call_kernel(arguments);

	struct open_wait wait __attribute__((cleanup(end_wait))) = { .status = WAIT_CANCELLED };

	call->flags |= arguments->timeout ? LOCK_TIMED : 0;
	weft_futex_begin_wait(guard.slot, call, &wait.record);
	guard_leave(&guard);

	long result = call_kernel(arguments);

	/* The analysis knows EINVAL as a call that failed without waiting. */
	wait.status = result >= 0 ? 0 : errno == EFAULT || errno == ENOSYS ? EINVAL : errno;
	return result;
}

/*
 * A semaphore is taken by waiting for it to leave 0, and given back by raising it to 1 and waking
 * everybody. The kernel compares the word, because it may already have been freed.
 */
static bool gives_back_semaphore(const struct futex_call *call, const struct futex_wake *wake)
{
	return wake->own_hints & FUTEX_EXPECTS_ZERO && !weft_runtime.sandboxed &&
	       REAL(syscall)(SYS_futex, call->word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, call->word,
			     1) == 0;
}

static void note_semaphore(const struct futex_call *call, const struct futex_wake *wake)
{
	struct guard guard;

	if (!guard_enter_with_slot(&guard))
		return;
	if (gives_back_semaphore(call, wake))
		weft_futex_give_back(guard.slot, wake);
	guard_leave(&guard);
}

/*
 * @woken is the call's result. A waiter that was not asleep yet needs the hand-off too, unless the
 * call may have been meant for other bits than its own.
 */
static void hand_off(struct arena_thread *slot, struct futex_call call,
		     const struct futex_wake *wake, uint64_t time, long woken)
{
	if (woken > SINGLE_WAKES_MAX)
		call.flags |= LOCK_BROADCAST;
	if (woken > 0 || (woken == 0 && wake->has_waiters && !(call.hints & FUTEX_HAS_BITSET)))
		weft_futex_hand_off(slot, &call, wake, time,
				    call.flags & LOCK_BROADCAST ? 1 : MAX(woken, 1));
}

static long wake_up(const struct futex_call *call, const struct arguments *arguments)
{
	struct futex_wake wake = weft_futex_prepare_wake(call->word);
	struct guard guard;

	if (wake.since && call->flags & LOCK_BROADCAST)
		note_semaphore(call, &wake);
	/* Waiters in other processes are not in this process's table of waiters. */
	if ((!wake.has_waiters && !(call->flags & LOCK_SHARED)) || !guard_enter_with_slot(&guard)) {
		long woken = call_kernel(arguments);

		/* A waiter has arrived in the meantime. */
		if (woken > 0 && !wake.has_waiters && guard_enter_with_slot(&guard)) {
			hand_off(guard.slot, *call, &wake, process_now(), woken);
			guard_leave(&guard);
		}
		return woken;
	}

	uint64_t time = process_now();
	long woken = call_kernel(arguments);

	if (woken < 0)
		guard.saved_errno = errno;
	hand_off(guard.slot, *call, &wake, time, woken);
	guard_leave(&guard);
	return woken;
}

/* FUTEX_WAKE_OP may wake a second futex too. Its result does not say whose waiters it woke. */
static long wake_up_two(const struct futex_call *call, const struct arguments *arguments)
{
	struct futex_call second = *call;
	struct futex_wake wake = weft_futex_prepare_wake(arguments->word2);
	struct guard guard;

	second.word = arguments->word2;
	if (wake.has_waiters && second.word != call->word && guard_enter_with_slot(&guard)) {
		second.flags |= (int)arguments->timeout > 1 ? LOCK_BROADCAST : 0;
		hand_off(guard.slot, second, &wake, process_now(), 0);
		guard_leave(&guard);
	}
	return wake_up(call, arguments);
}

static unsigned hints_of(uint32_t expected)
{
	return expected == 0 ? FUTEX_EXPECTS_ZERO : expected == 2 ? FUTEX_EXPECTS_TWO : 0;
}

long futex_call(uintptr_t caller, long word, long op, long value, long timeout, long word2,
		long value3)
{
	const struct arguments arguments = { word, op, value, timeout, word2, value3 };

	if (!backend_traces_locks() || !backend_traces_waits() || guard_is_muted())
		return call_kernel(&arguments);

	struct futex_call call = { word, caller, weft_futex_find_caller(caller),
				   .flags = op & FUTEX_PRIVATE_FLAG ? 0 : LOCK_SHARED };
	unsigned everybody = (uint32_t)value >= INT_MAX ? LOCK_BROADCAST : 0;

	if (call.library == FUTEX_CALLER_TRACER)
		return call_kernel(&arguments);
	/* libstdc++ leaves out FUTEX_PRIVATE_FLAG, although no future is shared between processes.
	 */
	if (call.library == FUTEX_CALLER_LIBSTDCXX)
		call.flags = 0;
	switch ((int)op & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_REQUEUE_PI:
		call.hints = hints_of(value);
		return wait_on(&call, &arguments);
	case FUTEX_WAIT_BITSET:
		call.hints = hints_of(value) | FUTEX_HAS_BITSET;
		return wait_on(&call, &arguments);
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		call.hints = FUTEX_IS_LOCK;
		return wait_on(&call, &arguments);
	case FUTEX_WAKE:
		call.flags |= everybody;
		return wake_up(&call, &arguments);
	case FUTEX_WAKE_BITSET:
		if ((uint32_t)value3 == FUTEX_BITSET_MATCH_ANY)
			call.flags |= everybody;
		else
			call.hints = FUTEX_HAS_BITSET;
		return wake_up(&call, &arguments);
	case FUTEX_UNLOCK_PI:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
	case FUTEX_CMP_REQUEUE_PI:
		/* A waiter that is moved to another futex counts as woken. */
		return wake_up(&call, &arguments);
	case FUTEX_WAKE_OP:
		return wake_up_two(&call, &arguments);
	default:
		return call_kernel(&arguments);
	}
}
