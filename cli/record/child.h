/*
 * Runs the recorded program as if weft were not in between: in the same process group and terminal,
 * and with the same descriptors, signal mask and ignored signals.
 */
#pragma once

#include <signal.h>

#include "analysis/error.h"
#include "cli/record/signal-probe.h"

struct child {
	pid_t pid;
	int status;       /* The status from waitpid(). */
	bool interrupted; /* weft has received one of child_interrupt_signals(). */
	int signals;      /* A signalfd for the signals that weft receives. */
	bool ignores_sigchld;
	bool stopped;
	int stop_signal; /* The job-control signal that should stop the job, or 0. */
	struct signal_probe signal_probe;
};

/* Call this before weft opens any file or starts any process. */
void child_init(struct child *child);

/* Returns the signals by which somebody asks weft to end. */
sigset_t child_interrupt_signals(void);

bool child_start(struct child *child, const char *path, char **argv, char **environment,
		 GError **error);

/*
 * Forwards signals to the child until it ends. Returns false if the descriptor @watched, which may
 * be -1, becomes readable first.
 */
bool child_wait(struct child *child, int watched);

#define CHILD_STOP_WAITING (-1)

/*
 * Call this when the child has ended and its `signals` descriptor is readable. Returns the signal
 * to forward to the processes that the child has left behind, or 0 for none, or CHILD_STOP_WAITING.
 */
int child_take_signal(struct child *child);

/* Returns the child's exit status. If a signal killed the child, weft dies of the same signal. */
int child_pass_on_status(const struct child *child);
