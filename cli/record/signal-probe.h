/*
 * Tells a signal that was sent to weft from one that was sent to its whole process group, which the
 * program has received already. The kernel does not say which it was, so an idle process stays in
 * the group, and is asked whether it got the signal too.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct signal_probe {
	pid_t pid; /* Not positive if there is none: then it has seen nothing. */
	int channel;
};

/* All signals must be blocked. */
void signal_probe_start(struct signal_probe *signal_probe);
void signal_probe_stop(struct signal_probe *signal_probe);

/* To be asked once for each signal that weft receives. */
bool signal_probe_received(struct signal_probe *signal_probe, int number);
