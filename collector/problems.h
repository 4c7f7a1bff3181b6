/*
 * Collects what has gone wrong with the recording. The first problem of each kind is printed when
 * it happens, and all of them appear again in the last line of `weft record`. Any thread may call
 * these functions.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "os/notice.h"

/* Causes come before their effects, and the last line lists them in this order. */
enum problem {
	PROBLEM_FOLDER,
	PROBLEM_DISK,
	PROBLEM_RELAY,
	PROBLEM_TERMINATED,
	PROBLEM_SESSION,
	PROBLEM_CONSUMER,
	PROBLEM_DAEMON,
	PROBLEM_PIECE,
	PROBLEM_FILES,
	PROBLEM_MISSED,
	PROBLEM_COUNT
};

/* The text should say what happened, what the trace lacks because of it, and what to do. */
G_GNUC_PRINTF(2, 3) void problems_add(enum problem kind, const char *format, ...);

bool problems_contain(enum problem kind);

/* Keeps problems_add() from printing, because the last line is about to follow. */
void problems_stop_printing(void);

/* Returns the text for the last line, or NULL if there has been no problem. */
char *problems_describe(void);

/* Appends @more to the list of problems in *@text. Either string may be NULL. */
void problems_append_text(char **text, const char *more);
