/*
 * Tells a signal that was sent to weft from one that was sent to its whole process group, which the
 * program has received already. The kernel does not say which it was, so an idle process stays in
 * the group, and is asked whether it got the signal too.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid; /* Not positive if there is none: then it has seen nothing. */
	int channel;
};

/* All signals must be blocked. */
void witness_start(struct witness *witness);
void witness_stop(struct witness *witness);

/* To be asked once for each signal that weft receives. */
bool witness_saw(struct witness *witness, int number);
