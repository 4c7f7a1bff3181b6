/*
 * The guard is the one thread-local flag that keeps weft from recording its own activity. Code that
 * records runs between guard_enter() and guard_leave(). These also preserve errno, and mark the
 * thread as busy, which tells the drain that the thread may have read a time that is not in its
 * ring yet. A comment that says "guard held" means that the caller must be between the two.
 *
 * The guard identifies the stack frame that holds it. A wrapper that finds it taken searches the
 * stack for that frame. If a signal handler lies in between, the event is counted as lost. If the
 * frame is gone, siglongjmp() has left the guard behind, and the wrapper takes it over.
 *
 * The guard is never held across a call that blocks.
 */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "runtime/core/thread.h"

/* A value of weft_thread.guard_cfa: the thread is doing weft's or LTTng's own work. */
#define GUARD_MUTED UINTPTR_MAX

/*
 * A flag in weft_thread.deferred_signals, in the bit of a signal that is never deferred. It means
 * that a handler has run while the guard was held, so the guard may never be released.
 */
#define GUARD_INTERRUPTED (1ULL << (SIGKILL - 1))

struct guard {
	struct arena_thread *slot; /* NULL if the thread could get none. */
	int saved_errno;
	int cancel_state; /* -1 if it was not changed, which implies that there is a slot. */
	int cancel_type;
};

WEFT_SHARED bool weft_guard_enter_slowly(struct guard *guard, uintptr_t cfa, uintptr_t caller);
WEFT_SHARED void weft_guard_leave_slowly(struct guard *guard);
WEFT_SHARED void weft_guard_unblock_signals(void);

static inline void guard_mark(struct guard *guard, uintptr_t cfa, uintptr_t caller)
{
	/* Getting the address is a libc call, which would noticeably slow a classic event. */
	if (caa_unlikely(!weft_thread.errno_address))
		weft_thread.errno_address = &errno;
	guard->saved_errno = *weft_thread.errno_address;
	guard->cancel_state = -1;
	CMM_STORE_SHARED(weft_thread.guard_return, caller);
	CMM_STORE_SHARED(weft_thread.guard_cfa, cfa);
	/* Store it again, in case a signal handler used the guard between the two stores above. */
	CMM_STORE_SHARED(weft_thread.guard_return, caller);
}

static inline void guard_unmark(void)
{
	CMM_STORE_SHARED(weft_thread.guard_cfa, 0);
#ifdef WEFT_DROPIN
	if (caa_unlikely(CMM_LOAD_SHARED(weft_thread.deferred_signals)))
		weft_guard_unblock_signals();
#endif
}

static inline void guard_set_busy(struct arena_thread *slot)
{
	CMM_STORE_SHARED(slot->busy, (slot->busy + 1) | 1);
	/* Pairs with the barriers in checkpoint_read_wait() and guard_wait_for_all(). */
	cmm_smp_wmb();
}

static inline void guard_clear_busy(struct arena_thread *slot)
{
	/* Pairs with the barrier in drain_slot(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(slot->busy, slot->busy + 1);
}

static inline bool guard_enter_at(struct guard *guard, uintptr_t cfa, uintptr_t caller)
{
	if (caa_likely(!weft_thread.guard_cfa && thread_has_slot())) {
		guard_mark(guard, cfa, caller);
		guard->slot = weft_thread.slot;
		guard_set_busy(guard->slot);
		if (caa_likely(CMM_LOAD_SHARED(weft_process.state) == PROCESS_TRACED &&
			       !CMM_LOAD_SHARED(weft_runtime.cancelling)))
			return true;
		guard_clear_busy(guard->slot);
		guard_unmark();
	}
	return weft_guard_enter_slowly(guard, cfa, caller);
}

/* Returns false if nothing may be recorded now. The function that enters must also leave. */
#define guard_enter(guard)                                      \
	guard_enter_at(guard, (uintptr_t)__builtin_dwarf_cfa(), \
		       (uintptr_t)__builtin_return_address(0))

static inline void guard_leave(struct guard *guard)
{
	*weft_thread.errno_address = guard->saved_errno;
	if (caa_unlikely(guard->cancel_state != -1 || !guard->slot)) {
		weft_guard_leave_slowly(guard);
		return;
	}
	guard_clear_busy(guard->slot);
	guard_unmark();
}

/* Like guard_enter(), but if the thread has no slot it counts a lost record and returns false. */
#define guard_enter_with_slot(guard) (guard_enter(guard) && guard_require_slot(guard))

static inline bool guard_require_slot(struct guard *guard)
{
	if (guard->slot)
		return true;
	process_count_loss(LOSS_THREAD_TABLE);
	errno = guard->saved_errno;
	weft_guard_leave_slowly(guard);
	return false;
}

/* Stops the recording of this thread until guard_unmute(), which must be given the result. */
static inline uintptr_t guard_mute(void)
{
	uintptr_t before = weft_thread.guard_cfa;

	CMM_STORE_SHARED(weft_thread.guard_cfa, GUARD_MUTED);
	return before;
}

static inline void guard_unmute(uintptr_t before)
{
	if (before)
		CMM_STORE_SHARED(weft_thread.guard_cfa, before);
	else
		guard_unmark();
}

static inline bool guard_is_muted(void)
{
	return weft_thread.guard_cfa == GUARD_MUTED;
}

/*
 * Waits, for at most a second, until every other thread that holds its guard has released it. A
 * thread that takes its guard later sees everything that was stored before this call.
 */
void guard_wait_for_all(void);
