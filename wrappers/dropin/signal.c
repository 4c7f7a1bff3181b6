/*
 * A signal handler that interrupts a tracepoint may never return: it may exit, exec or jump. The
 * event would stay half-written, which wedges LTTng's stream for every process, and the thread
 * would stay a reader of liblttng-ust's RCU, which hangs exit().
 *
 * So the program's handlers run behind one of ours. If that finds the guard held, it blocks the
 * signal and sends it again, and guard_leave() unblocks it. The kernel then delivers it afresh,
 * with the stack, mask and flags that the program asked for.
 */
#include <lttng/urcu/static/urcu-ust.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/cpu-signal.h"
#include "runtime/guard.h"
#include "wrappers/dropin/dropin.h"

#define SIGNAL_BIT(number) (1ULL << ((number)-1))

#define FAULTS                                                                                \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGABRT))

struct handler {
	void (*function)(int, siginfo_t *, void *);
	int info_flag; /* SA_SIGINFO, if the program asked for it. */
};

static struct handler handlers[NSIG];

static void on_signal(int number, siginfo_t *info, void *context);

static bool can_wait(int number, const siginfo_t *info)
{
	/* Sent again, a queued value would fall behind those that were sent after it. */
	if (number >= SIGRTMIN && info->si_code == SI_QUEUE)
		return false;
	return !(SIGNAL_BIT(number) & FAULTS) &&
	       !(weft_thread.deferred_signals & GUARD_INTERRUPTED) && !weft_runtime.sandboxed;
}

static void undo_reset(int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) == 0 && action.sa_flags & SA_RESETHAND &&
	    action.sa_handler == SIG_DFL) {
		action.sa_sigaction = on_signal;
		sigaction(number, &action, NULL);
	}
}

static bool send_again(int number, siginfo_t *info)
{
	sigset_t one;
	sigset_t before;

	/* Under SA_NODEFER it is not blocked yet. */
	sigemptyset(&one);
	sigaddset(&one, number);
	pthread_sigmask(SIG_BLOCK, &one, &before);
	if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info) == 0)
		return true;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return false;
}

static __attribute__((noinline)) bool defer(int number, siginfo_t *info, ucontext_t *context)
{
	int saved_errno = errno;
	bool deferred = can_wait(number, info) && send_again(number, info);

	if (deferred) {
		undo_reset(number);
		sigaddset(&context->uc_sigmask, number);
	}
	uatomic_or(&weft_thread.deferred_signals,
		   deferred ? SIGNAL_BIT(number) : GUARD_INTERRUPTED);
	errno = saved_errno;
	return deferred;
}

/* The guard was left a moment ago. Unblocking inside this handler would last only as long as it. */
static __attribute__((noinline)) void unblock_on_return(ucontext_t *context)
{
	for (uint64_t left = uatomic_xchg(&weft_thread.deferred_signals, 0); left; left &= left - 1)
		sigdelset(&context->uc_sigmask, __builtin_ffsll(left));
}

bool dropin_is_rcu_reader(void)
{
	return URCU_TLS(lttng_ust_urcu_reader);
}

/*
 * liblttng-ust unregisters an exiting thread, and then takes a lock with signals unblocked. A
 * tracepoint in a handler would register the thread again, and wait for that lock for ever.
 */
static __attribute__((noinline)) void mute_if_exiting(void)
{
	if (!weft_thread.was_rcu_reader || dropin_is_rcu_reader())
		return;
	guard_mute();
	process_count_loss(LOSS_SIGNAL_HANDLER);
}

/* Ends in a jump, so that the program's handler finds no frame of ours. */
static void on_signal(int number, siginfo_t *info, void *context)
{
	if (!weft_thread.guard_cfa && weft_thread.deferred_signals)
		unblock_on_return(context);
	if (!weft_thread.guard_cfa)
		mute_if_exiting();
	if (!weft_thread.guard_cfa || guard_is_muted() || !defer(number, info, context))
		CMM_LOAD_SHARED(handlers[number].function)(number, info, context);
}

/* A vfork child has handlers of its own, and its parent's table. */
static bool needs_cover(const struct sigaction *action)
{
	return action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
	       (!weft_process.image || dropin_owns_process());
}

int weft_signal_set_action(int number, const struct sigaction *action, struct sigaction *old,
			   __typeof__(sigaction) *real_sigaction)
{
	if (number <= 0 || number >= NSIG || (action && action->sa_sigaction == on_signal))
		return real_sigaction(number, action, old);

	struct handler before = handlers[number];
	struct sigaction covered;

	if (needs_cover(action)) {
		covered = *action;
		covered.sa_sigaction = on_signal;
		covered.sa_flags |= SA_SIGINFO;
		before.function = uatomic_xchg(&handlers[number].function, action->sa_sigaction);
		handlers[number].info_flag = action->sa_flags & SA_SIGINFO;
		action = &covered;
	}

	int result = cpu_signal_set_action(number, action, old, real_sigaction);

	if (result == 0 && old && old->sa_sigaction == on_signal) {
		old->sa_sigaction = before.function;
		old->sa_flags = (old->sa_flags & ~SA_SIGINFO) | before.info_flag;
	}
	return result;
}

sighandler_t weft_signal_adopt(int number, sighandler_t old)
{
	struct sigaction action = { .sa_handler = old };

	if (old == SIG_ERR)
		return old;
	if (action.sa_sigaction == on_signal) {
		action.sa_sigaction = handlers[number].function;
		old = action.sa_handler;
	}
	if (sigaction(number, NULL, &action) == 0 && needs_cover(&action))
		sigaction(number, &action, NULL);
	return old;
}
