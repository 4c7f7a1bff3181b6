/*
 * Only `weft record` has these wrappers. They tell the CPU timers about what might take their
 * signal or their stack. Without CPU samples or --calls=tick, each is a jump to the real function.
 */
#include "runtime/cpu/cpu-signal.h"
#include "runtime/cpu/cpu-timer.h"
#include "wrappers/glibc/real.h"

/* For SIGEV_THREAD, glibc starts a thread by itself. */
WEFT_EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
	if (!cpu_timer_is_wanted())
		return REAL(timer_create)(clock, event, timer);

	int result = REAL(timer_create)(clock, event, timer);

	cpu_timer_retake_signal();
	return result;
}

WEFT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (!cpu_timer_is_wanted())
		return REAL(sigaction)(number, action, old);
	return cpu_signal_set_action(number, action, old, REAL(sigaction));
}
