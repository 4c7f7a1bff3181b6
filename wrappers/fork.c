/*
 * `weft record` only. _Fork() runs no handlers, and is the fork that a signal handler may call: its
 * child would go on with an interrupted record in its parent's arena.
 */
#include "runtime/start/handover.h"
#include "wrappers/glibc/real.h"

WEFT_EXPORT pid_t _Fork(void)
{
	handover_announce_child();

	pid_t child = REAL(_Fork)();

	if (child == 0)
		handover_start_child();
	return child;
}
