/*
 * Only `weft record` has this wrapper. _Fork() runs no pthread_atfork handlers, and a signal
 * handler may call it. Without the wrapper, the child could continue an interrupted record in its
 * parent's arena.
 */
#include "runtime/start/start.h"
#include "wrappers/glibc/real.h"

WEFT_EXPORT pid_t _Fork(void)
{
	runtime_before_fork();

	pid_t child = REAL(_Fork)();

	if (child == 0)
		runtime_start_child();
	return child;
}
