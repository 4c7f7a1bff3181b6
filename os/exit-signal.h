/* Finds out which signal killed a process that is not our child, and so cannot be waited for. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Returns the signal, or 0. Before Linux 6.15, it is known only until the process is reaped. */
int exit_signal_of(pid_t pid, int pidfd);

/*
 * The four signals below are ordinary ways to stop a program. SIGKILL counts as a crash, because it
 * is what a program gets when it runs out of memory.
 */
static inline bool exit_signal_is_crash(int number)
{
	return number && number != SIGINT && number != SIGTERM && number != SIGHUP &&
	       number != SIGPIPE;
}
