/*
 * A signal handler that interrupts a tracepoint may never return: it may exit, exec or jump. The
 * event would stay half-written, which blocks LTTng's stream for every process. The thread would
 * also stay a reader of liblttng-ust's RCU, which hangs exit().
 *
 * So on_signal() runs in front of each of the program's handlers. If it finds the guard held, it
 * defers the signal: it blocks it and sends it again, and guard_leave() unblocks it. The kernel
 * then delivers it afresh, with the stack, mask and flags that the program asked for.
 *
 * A signal is also deferred while its handler could not be recorded: while the thread is muted, and
 * in a forked child that has not restarted yet. If it cannot be deferred, it is counted as a loss.
 */
#include <lttng/urcu/static/urcu-ust.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/guard.h"
#include "runtime/cpu/cpu-signal.h"
#include "wrappers/dropin/dropin.h"

#define SIGNAL_BIT(number) (1ULL << ((number)-1))

#define FAULTS                                                                                \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGABRT))

struct handler {
	void (*function)(int, siginfo_t *, void *);
	int flags; /* The flags that the program asked for. */
};

static struct handler handlers[NSIG];

static void on_signal(int number, siginfo_t *info, void *context);

static bool was_sent_by_this_process(const siginfo_t *info)
{
	return info->si_code <= 0 && info->si_code != SI_TIMER && info->si_pid == getpid();
}

static bool can_defer(int number, const siginfo_t *info)
{
	if (weft_thread.deferred_signals & GUARD_INTERRUPTED || weft_runtime.sandboxed)
		return false;
	/* A real fault cannot be deferred, but the same signal can be if kill() sent it. */
	return !(SIGNAL_BIT(number) & FAULTS) || info->si_code == SI_USER;
}

/* If a queued signal were sent again, it would arrive after those that were sent later. */
static bool must_stay_in_order(int number, const siginfo_t *info)
{
	return number >= SIGRTMIN && info->si_code == SI_QUEUE;
}

/* With SA_RESETHAND the kernel has removed the handler, which the deferred signal still needs. */
static __attribute__((noinline)) void undo_reset(int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) == 0 && action.sa_flags & SA_RESETHAND &&
	    action.sa_handler == SIG_DFL) {
		action.sa_sigaction = on_signal;
		sigaction(number, &action, NULL);
	}
}

void signal_block_all(sigset_t *before)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, before);
}

bool signal_send_again(int number, siginfo_t *info)
{
	sigset_t one;
	sigset_t before;

	/* With SA_NODEFER, the signal is not blocked yet. */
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
	if (!can_defer(number, info) || !signal_send_again(number, info))
		return false;
	sigaddset(&context->uc_sigmask, number);
	uatomic_or(&weft_thread.deferred_signals, SIGNAL_BIT(number));
	return true;
}

void signal_take_deferred(sigset_t *mask)
{
	for (uint64_t left = uatomic_xchg(&weft_thread.deferred_signals, 0); left; left &= left - 1)
		sigdelset(mask, __builtin_ffsll(left));
}

bool dropin_is_rcu_reader(void)
{
	return URCU_TLS(lttng_ust_urcu_reader);
}

/*
 * liblttng-ust unregisters an exiting thread, and then takes a lock with signals unblocked. A
 * tracepoint in a handler would register the thread again, and wait for that lock for ever. So such
 * a thread is muted for good.
 */
static bool is_exiting(void)
{
	return weft_thread.was_rcu_reader && !dropin_is_rcu_reader();
}

bool signal_defer_fatal(int number, siginfo_t *info, ucontext_t *context)
{
	int saved_errno = errno;
	bool deferred = weft_thread.guard_cfa && !is_exiting() && defer(number, info, context);

	errno = saved_errno;
	return deferred;
}

/* Returns false if the signal has been deferred. */
static bool may_run_now(int number, siginfo_t *info, ucontext_t *context)
{
	bool is_starting = fork_child_is_starting();

	if (!weft_thread.guard_cfa && !is_starting) {
		/*
		 * The guard was left a moment ago. Unblock the deferred signals in the saved mask,
		 * because a change to the current mask would end with this handler.
		 */
		if (weft_thread.deferred_signals)
			signal_take_deferred(&context->uc_sigmask);
		if (is_exiting()) {
			guard_mute();
			process_count_loss(LOSS_SIGNAL_HANDLER);
		}
		return true;
	}
	/* The program's own fork handlers run while a child starts, and may raise a signal. */
	if (!must_stay_in_order(number, info) && !(guard_is_muted() && is_exiting()) &&
	    !(is_starting && was_sent_by_this_process(info)) && defer(number, info, context)) {
		undo_reset(number);
		return false;
	}
	if (is_starting)
		fork_count_missed_handler();
	else if (guard_is_muted())
		process_count_loss(LOSS_SIGNAL_HANDLER);
	else
		uatomic_or(&weft_thread.deferred_signals, GUARD_INTERRUPTED);
	return true;
}

static __attribute__((noinline)) bool prepare_handler(int number, siginfo_t *info,
						      ucontext_t *context)
{
	int saved_errno = errno;
	bool may_run = may_run_now(number, info, context);

	/* The kernel has just put the default action back. */
	if (may_run && handlers[number].flags & SA_RESETHAND)
		fatal_catch_again(number);
	errno = saved_errno;
	return may_run;
}

/* This ends in a tail call, so that the program's handler finds no frame of ours. */
static void on_signal(int number, siginfo_t *info, void *context)
{
	if (prepare_handler(number, info, context))
		CMM_LOAD_SHARED(handlers[number].function)(number, info, context);
}

/* A vfork child has its own signal actions, but must not change its parent's table of handlers. */
static bool needs_wrapping(const struct sigaction *action)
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
	struct sigaction wrapped;

	if (needs_wrapping(action)) {
		wrapped = *action;
		wrapped.sa_sigaction = on_signal;
		wrapped.sa_flags |= SA_SIGINFO;
		before.function = uatomic_xchg(&handlers[number].function, action->sa_sigaction);
		handlers[number].flags = action->sa_flags;
		action = &wrapped;
	}

	int result = cpu_signal_set_action(number, action, old, real_sigaction);

	if (result == 0 && old && old->sa_sigaction == on_signal) {
		old->sa_sigaction = before.function;
		old->sa_flags = (old->sa_flags & ~SA_SIGINFO) | (before.flags & SA_SIGINFO);
	}
	if (result == 0 && old)
		fatal_hide_handler(number, old);
	if (result == 0 && action && action->sa_handler == SIG_DFL)
		fatal_catch_again(number);
	return result;
}

sighandler_t weft_signal_adopt(int number, sighandler_t old)
{
	struct sigaction action = { .sa_handler = old };

	if (old == SIG_ERR)
		return old;
	if (action.sa_sigaction == on_signal)
		action.sa_sigaction = handlers[number].function;
	fatal_hide_handler(number, &action);
	old = action.sa_handler;
	if (sigaction(number, NULL, &action) == 0 && needs_wrapping(&action))
		sigaction(number, &action, NULL);
	else
		fatal_catch_again(number);
	return old;
}
