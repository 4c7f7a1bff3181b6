/*
 * Shows a report in the user's pager, if standard output is a terminal.
 *
 * The report is first written to a file in memory, so that the pager gets the terminal only when
 * reading is over and its progress and errors have been printed.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* A zeroed struct stands for no pager. */
typedef struct {
	pid_t child;
	int channel;
	FILE *text;
	bool is_shown;
	sighandler_t on_interrupt; /* What to restore once the user has left the pager. */
	sighandler_t on_quit;
} Pager;

/*
 * Prepares the pager. Call it before root is given up, because a trace's owner must not get a
 * program of their own on root's terminal.
 */
void pager_prepare(Pager *pager);

/* Returns where to write the report, which is standard output if there is no pager. */
FILE *pager_stream(const Pager *pager);

/* Shows what was written, if anything, and returns at once. */
void pager_show(Pager *pager);

/* Does the same if that has not been done, and returns when the user has left the pager. */
void pager_finish(Pager *pager);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pager, pager_finish)
