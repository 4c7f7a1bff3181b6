/*
 * The marker is a hidden file by which `weft record` recognizes its own folders. It also says what
 * went wrong with the recording, because a trace that LTTng failed to write cannot say so itself.
 */
#pragma once

#include <stdbool.h>

/* babeltrace2 ignores hidden files. */
#define MARKER_NAME ".weft-recording"

/* A marker has this as its trouble until the recording ends. */
#define MARKER_UNFINISHED "weft record is still running, or was killed"

/*
 * Writes to the descriptor @marker. @trouble is "" if there was none. Only the first call needs
 * room on the disk. Sets errno on failure.
 */
bool marker_write(int marker, const char *command, const char *trouble);

/*
 * Returns what went wrong with the recording in @folder, and replaces *@command by the recorded
 * command. If nothing went wrong, returns NULL and leaves *@command alone.
 */
char *marker_read_trouble(const char *folder, char **command);
