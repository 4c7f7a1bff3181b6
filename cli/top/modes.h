/*
 * A drop-in process has one mode for all sessions, chosen by the events that any of them enables.
 * So that watching changes no recording, a view enables what its processes' other sessions do.
 */
#pragma once

#include <glib.h>

/* Sessions that only watch have names that begin so. They do not follow each other. */
#define TOP_SESSION_PREFIX "weft-top-"

/*
 * The events that choose modes, and that no other session of these processes enables; NULL if they
 * have no other. @scratch is a folder to make and remove.
 */
GStrv modes_disabled_events(char **pids, const char *scratch);
