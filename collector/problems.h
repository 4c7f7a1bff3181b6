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
	TROUBLE_FOLDER,
	TROUBLE_DISK,
	TROUBLE_RELAY,
	TROUBLE_TOLD_TO_END,
	TROUBLE_SESSION,
	TROUBLE_CONSUMER,
	TROUBLE_DAEMON,
	TROUBLE_PIECE,
	TROUBLE_FILES,
	TROUBLE_MISSED,
	TROUBLES
};

/* The text says what happened, what is missing for it, and the cure. */
G_GNUC_PRINTF(2, 3) void trouble_add(enum trouble kind, const char *format, ...);

bool trouble_has(enum trouble kind);

/* The last line is about to follow, so trouble_add() need not print any more. */
void trouble_stop_saying(void);

/* NULL if there has been none. */
char *trouble_describe(void);

/* Adds @more to the list in *@text. Either may be NULL. */
void trouble_append(char **text, const char *more);
