/*
 * A signal that kills the process stops every thread where it is, which may be in the middle of an
 * event. LTTng then loses the rest of that stream, and `lttng destroy` hangs.
 *
 * So once a session records the process, our handler replaces each default action that would kill
 * it. The handler waits for the events that are being written, restores the default action and
 * sends the signal again. The program is told that the action is still the default.
 */
#include <unistd.h>

#include "runtime/core/guard.h"
#include "runtime/cpu/cpu-signal.h"
#include "wrappers/dropin/dropin.h"

#define CHANGE_LIMIT_NS NS_PER_S
#define CHANGE_STEP_NS (100 * NS_PER_US)

uint32_t fatal_state;

/* The default action that our handler replaced for each signal, with its mask and flags. */
static struct sigaction defaults[NSIG];

static bool kills_by_default(int number)
{
	switch (number) {
	case SIGCHLD:
	case SIGCONT:
	case SIGSTOP:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGURG:
	case SIGWINCH:
		return false;
	default:
		return true;
	}
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
	ucontext_t *interrupted = context;

	if (signal_defer_fatal(number, info, interrupted))
		return;
	dropin_stop_for_fatal_signal();
	__sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	if (!signal_send_again(number, info))
		raise(number);
	/* The signal arrives as this returns, so a core dump has the program's registers. */
	sigfillset(&interrupted->uc_sigmask);
	sigdelset(&interrupted->uc_sigmask, number);
}

/* Replaces @expected by @action. If another thread has set an action meanwhile, restores that. */
static void replace(int number, struct sigaction expected, struct sigaction action)
{
	struct sigaction found;

	while (__sigaction(number, &action, &found) == 0 &&
	       found.sa_handler != expected.sa_handler) {
		expected = action;
		action = found;
	}
}

static void catch_if_default(int number)
{
	/* SA_ONSTACK is needed because a stack that has overflowed has no room for a handler. */
	struct sigaction ours = { .sa_sigaction = on_fatal_signal,
				  .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };
	struct sigaction current;

	if (!kills_by_default(number) || __sigaction(number, NULL, &current) != 0 ||
	    current.sa_handler != SIG_DFL)
		return;
	sigfillset(&ours.sa_mask);
	defaults[number] = current;
	replace(number, current, ours);
}

void fatal_catch_slow(void)
{
	if (uatomic_cmpxchg(&fatal_state, FATAL_NOT_CAUGHT, FATAL_CHANGING) != FATAL_NOT_CAUGHT)
		return;

	int saved_errno = errno;
	/* A sandbox may forbid the handler's calls. And default actions do not kill process 1. */
	bool may_catch = !CMM_LOAD_SHARED(weft_runtime.sandboxed) && weft_runtime.identity.pid != 1;

	for (int number = 1; may_catch && number < NSIG; number++)
		catch_if_default(number);
	uatomic_set(&fatal_state, may_catch ? FATAL_CAUGHT : FATAL_SKIPPED);
	errno = saved_errno;
}

void fatal_catch_again(int number)
{
	uint32_t state = uatomic_read(&fatal_state);
	int saved_errno = errno;

	if ((state == FATAL_CAUGHT || state == FATAL_CHANGING) && !weft_runtime.sandboxed &&
	    dropin_owns_process())
		catch_if_default(number);
	errno = saved_errno;
}

void fatal_hide_handler(int number, struct sigaction *action)
{
	if (action->sa_sigaction == on_fatal_signal)
		*action = defaults[number];
}

bool weft_fatal_is_caught(int number)
{
	int saved_errno = errno;
	struct sigaction current;
	sigset_t blocked;
	bool is_caught = number > 0 && uatomic_read(&fatal_state) == FATAL_CAUGHT &&
			 __sigaction(number, NULL, &current) == 0 &&
			 current.sa_sigaction == on_fatal_signal &&
			 pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
			 !sigismember(&blocked, number);

	errno = saved_errno;
	return is_caught;
}

void fatal_restore_defaults(void)
{
	uint32_t state = uatomic_read(&fatal_state);
	int saved_errno = errno;
	struct sigaction current;

	for (int number = 1; (state == FATAL_CAUGHT || state == FATAL_CHANGING) && number < NSIG;
	     number++) {
		if (__sigaction(number, NULL, &current) == 0 &&
		    current.sa_sigaction == on_fatal_signal)
			replace(number, current, defaults[number]);
	}
	errno = saved_errno;
}

void weft_fatal_before_sandbox(void)
{
	uint64_t deadline = clock_monotonic_ns() + CHANGE_LIMIT_NS;
	bool owns_process = getpid() == weft_runtime.identity.pid;

	/* Pairs with the exchange in fatal_catch_slow(). */
	cmm_smp_mb();
	while (owns_process && uatomic_read(&fatal_state) == FATAL_CHANGING &&
	       clock_monotonic_ns() < deadline)
		process_sleep(&fatal_state, FATAL_CHANGING, CHANGE_STEP_NS);
	fatal_restore_defaults();
	/* If the filter is refused after all, the next event installs the handlers again. */
	if (owns_process)
		uatomic_set(&fatal_state, FATAL_NOT_CAUGHT);
}
