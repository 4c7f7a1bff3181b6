/* How a process ended that is somebody else's child. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* The signal that ended it, or 0. Before Linux 6.15, that is known only until it is reaped. */
int exit_signal_of(pid_t pid, int pidfd);

/* The others are how a program is told to end. SIGKILL is also how it runs out of memory. */
static inline bool exit_signal_is_crash(int number)
{
	return number && number != SIGINT && number != SIGTERM && number != SIGHUP &&
	       number != SIGPIPE;
}
