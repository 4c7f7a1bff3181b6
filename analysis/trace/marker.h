/*
 * The file by which `weft record` knows its own folders. It also says what went wrong with the
 * recording, which a trace that LTTng failed to write cannot say for itself.
 */
#pragma once

#include <stdbool.h>

/* babeltrace2 passes over hidden files. */
#define MARKER_NAME ".weft-recording"

/* The trouble that it has until the recording ends. */
#define MARKER_UNFINISHED "weft record is still running, or was killed"

/* @trouble is "" for none. Only the first call needs room on the disk. Sets errno if it fails. */
bool marker_write(int marker, const char *command, const char *trouble);

/* Returns NULL, and leaves *@command alone, unless @folder's recording had trouble. */
char *marker_read_trouble(const char *folder, char **command);
