/*
 * Only the drop-in has these wrappers, for the calls that install a signal handler or send a
 * signal. dropin/signal.c and dropin/fatal.c explain why they are needed. glibc's variants call its
 * own sigaction() and kill() directly, so every one needs a wrapper.
 */
#include <errno.h>
#include <unistd.h>

#include "wrappers/blocking-call.h"

WEFT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	return weft_signal_set_action(number, action, old, REAL(sigaction));
}

/* glibc installs the handler first, because only it knows what siginterrupt() has asked for. */
WEFT_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	return weft_signal_adopt(number, REAL(signal)(number, handler));
}

WEFT_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler);

sighandler_t bsd_signal(int number, sighandler_t handler)
{
	return signal(number, handler);
}

WEFT_EXPORT sighandler_t ssignal(int number, sighandler_t handler)
{
	return signal(number, handler);
}

WEFT_EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
	return weft_signal_adopt(number, REAL(sigset)(number, handler));
}

/* This is signal() in strict ISO C. Its handler runs only once, so wrapping it later would race. */
WEFT_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESETHAND | SA_NODEFER };
	struct sigaction old;

	if (handler == SIG_ERR) {
		errno = EINVAL;
		return SIG_ERR;
	}
	return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

WEFT_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
	return __sysv_signal(number, handler);
}

/* @pid is as for kill(). */
static bool kills_sender(pid_t pid, int number)
{
	return weft_fatal_is_caught(number) && (pid == 0 || pid == getpid() || pid == -getpgrp());
}

/*
 * Untraced, a call that kills its own process never returns. The drop-in's handler may get the
 * signal on another thread, so the sender raises it too.
 */
static int finish_sending(int result, bool is_fatal, int number)
{
	if (result == 0 && is_fatal)
		raise(number);
	return result;
}

WEFT_EXPORT int kill(pid_t pid, int number)
{
	bool is_fatal = kills_sender(pid, number);

	blocking_note_signal(pid, number);
	return finish_sending(REAL(kill)(pid, number), is_fatal, number);
}

WEFT_EXPORT int killpg(pid_t group, int number)
{
	bool is_fatal = group >= 0 && kills_sender(-group, number);

	return finish_sending(REAL(killpg)(group, number), is_fatal, number);
}

WEFT_EXPORT int sigqueue(pid_t pid, int number, union sigval value)
{
	bool is_fatal = kills_sender(pid, number);

	blocking_note_signal(pid, number);
	return finish_sending(REAL(sigqueue)(pid, number, value), is_fatal, number);
}
