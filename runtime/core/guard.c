#include "runtime/core/guard.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unwind/unwind.h"

#define WAIT_LIMIT_NS NS_PER_S
#define WAIT_STEP_NS (100 * NS_PER_US)

/* Returns false if a jump has left the guard behind, so that the frame at @cfa may take it over. */
static bool is_still_held(uintptr_t cfa)
{
	if (guard_is_muted())
		return true;
	/* Two live frames cannot have the same CFA, so the holder's is gone. */
	if (weft_thread.guard_cfa == cfa)
		return false;

	enum unwind_reach reach =
		unwind_find_frame(weft_thread.guard_cfa, weft_thread.guard_return);

	if (reach == UNWIND_INTERRUPTED)
		process_count_loss(LOSS_SIGNAL_HANDLER);
	return reach != UNWIND_GONE;
}

static struct arena_thread *find_slot(void)
{
	/* This is where a child learns of a fork that ran no handlers. */
	if (weft_runtime.attach_child &&
	    uatomic_cmpxchg(&weft_process.state, PROCESS_NEW, PROCESS_UNTRACED) == PROCESS_NEW)
		weft_runtime.attach_child();
	if (thread_has_slot())
		return weft_thread.slot;
	return thread_claim_slot();
}

bool weft_guard_enter_slowly(struct guard *guard, uintptr_t cfa, uintptr_t caller)
{
	if (CMM_LOAD_SHARED(weft_process.state) == PROCESS_UNTRACED)
		return false;
	if (weft_thread.guard_cfa && is_still_held(cfa))
		return false;

	int cancel_state;

	/*
	 * A tracepoint that fills a sub-buffer calls write(), which is a cancellation point.
	 * Disabling cancellation is not enough, so the type is changed too: glibc acts on an
	 * asynchronous request that is already in flight whatever the state. It also fails to set
	 * PTHREAD_CANCELED as the result if enabling cancellation is what triggers the request.
	 */
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &guard->cancel_type);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	guard_mark(guard, cfa, caller);
	guard->cancel_state = cancel_state;
	guard->slot = find_slot();
	if (guard->slot)
		guard_set_busy(guard->slot);
	else
		uatomic_add_return(&weft_process.busy_without_slot, 1);

	uint32_t state = CMM_LOAD_SHARED(weft_process.state);

	if (state != PROCESS_TRACED) {
		if (state == PROCESS_EXECUTING)
			uatomic_inc(&weft_process.dropped_during_exec);
		guard_leave(guard);
		return false;
	}
	return true;
}

void weft_guard_leave_slowly(struct guard *guard)
{
	if (guard->slot)
		guard_clear_busy(guard->slot);
	else
		uatomic_sub_return(&weft_process.busy_without_slot, 1);
	/* Do this before guard_unmark() unblocks a signal, whose handler may not return. */
	pthread_setcancelstate(guard->cancel_state, NULL);
	guard_unmark();
	pthread_setcanceltype(guard->cancel_type, NULL);
}

void weft_guard_unblock_signals(void)
{
	uint64_t left = uatomic_xchg(&weft_thread.deferred_signals, 0) & ~GUARD_INTERRUPTED;
	sigset_t signals;

	if (!left)
		return;
	sigemptyset(&signals);
	for (; left; left &= left - 1)
		sigaddset(&signals, __builtin_ffsll(left));
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

void guard_wait_for_all(void)
{
	struct arena *arena = weft_runtime.arena;
	uint64_t deadline = clock_monotonic_ns() + WAIT_LIMIT_NS;
	uint32_t count;

	/* This spares guard_enter() a full barrier. liblttng-ust has registered for it. */
	if (!weft_runtime.sandboxed)
		syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
	cmm_smp_mb();

	bitmap_for_each(index, arena->threads_used, ARENA_THREADS) {
		struct arena_thread *slot = thread_slot_at(index);
		uint32_t busy = CMM_LOAD_SHARED(slot->busy);

		if (busy % 2 == 0 || (thread_has_slot() && slot == weft_thread.slot))
			continue;
		while (CMM_LOAD_SHARED(slot->busy) == busy && clock_monotonic_ns() < deadline)
			process_sleep(&slot->busy, busy, WAIT_STEP_NS);
	}
	while ((count = CMM_LOAD_SHARED(weft_process.busy_without_slot)) &&
	       clock_monotonic_ns() < deadline)
		process_sleep(&weft_process.busy_without_slot, count, WAIT_STEP_NS);
}
