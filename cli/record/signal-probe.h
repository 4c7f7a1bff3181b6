/*
 * Distinguishes a signal that was sent to weft alone from one that was sent to its whole process
 * group, which the program has received already. The kernel does not say which it was. So an idle
 * process, the probe, stays in the group, and weft asks it whether it got the signal too.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct signal_probe {
	pid_t pid; /* Not positive if there is no probe. Then no signal counts as received. */
	int channel;
};

/* All signals must be blocked. */
void signal_probe_start(struct signal_probe *probe);
void signal_probe_stop(struct signal_probe *probe);

/* Call this once for each signal that weft receives, because it consumes the probe's copy. */
bool signal_probe_received(struct signal_probe *probe, int number);
