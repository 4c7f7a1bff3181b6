/*
 * Drop-in only: the ways to install a signal handler. dropin/signal.c says why they matter.
 * glibc's variants call its own sigaction directly, so every one needs a wrapper.
 */
#include <errno.h>

#include "wrappers/real.h"
#include "wrappers/way.h"

WEFT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	return weft_signal_set_action(number, action, old, REAL(sigaction));
}

/* Only glibc knows what siginterrupt() has asked for, so it goes first. */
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

/* What signal() means in strict ISO C. Its handler runs once, so adopting it would be a race. */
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
