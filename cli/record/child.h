/*
 * Runs the program as if weft were not in between: in the same process group and terminal, with
 * the same descriptors, signal mask and ignored signals.
 */
#pragma once

#include <signal.h>

#include "analysis/error.h"
#include "cli/record/signal-probe.h"

struct child {
	pid_t pid;
	int status;       /* As from waitpid(). */
	bool interrupted; /* Somebody asked it to end. */
	int signals;      /* A descriptor for the signals that weft receives. */
	bool ignored_children;
	bool stopped;
	int suspending; /* The signal by which the shell wants the job to stop, or 0. */
	struct signal_probe signal_probe;
};

/* Comes before weft opens any file or starts any process. */
void child_init(struct child *child);

/* The signals by which somebody asks weft to end. */
sigset_t child_interrupt_signals(void);

bool child_start(struct child *child, const char *path, char **argv, char **environment,
		 GError **error);

/*
 * Passes signals on until it ends. Returns false if the descriptor @watched, which may be -1,
 * becomes readable first.
 */
bool child_wait(struct child *child, int watched);

#define CHILD_STOP_WAITING (-1)

/*
 * For when it has ended, and @signals is readable. Returns the signal to pass on to the processes
 * that it has left behind, or 0 for none, or CHILD_STOP_WAITING.
 */
int child_take_signal(struct child *child);

/* No more signals are to be passed on. */
void child_finish(struct child *child);

/* Returns its exit status, or dies of the signal that it died of. */
int child_pass_on_status(const struct child *child);
