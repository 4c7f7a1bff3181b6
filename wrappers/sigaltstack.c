/* A thread with a CPU timer has an alternate signal stack. This hides it from the program. */
#include "runtime/cpu/cpu-timer.h"
#include "wrappers/glibc/real.h"

WEFT_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
	if (!weft_thread.signal_stack)
		return REAL(sigaltstack)(stack, old);
	return weft_cpu_timer_switch_stack(stack, old, REAL(sigaltstack));
}
