/*
 * What has gone wrong with the recording. The user is told of each kind of trouble once, when it
 * happens, and of all of them again in the last line of `weft record`. Any thread may call these.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "os/notice.h"

/* Causes come before their effects, and the last line lists them in this order. */
enum trouble {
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

/* The text says what happened, what is missing for it, and the cure. */
G_GNUC_PRINTF(2, 3) void problems_add(enum trouble kind, const char *format, ...);

bool problems_contain(enum trouble kind);

/* The last line is about to follow, so problems_add() need not print any more. */
void problems_stop_printing(void);

/* NULL if there has been none. */
char *problems_describe(void);

/* Adds @more to the list in *@text. Either may be NULL. */
void problems_append_text(char **text, const char *more);
