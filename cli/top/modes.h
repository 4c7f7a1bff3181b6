/*
 * Keeps `weft top` from changing what other sessions record.
 *
 * A process with the drop-in has one set of modes for all sessions, chosen by the events that any
 * of them enables. So the view's session enables only the events that the others already do.
 */
#pragma once

#include <glib.h>

/* The sessions of `weft top` have names with this prefix, and ignore each other's modes. */
#define TOP_SESSION_PREFIX "weft-top-"

/*
 * Returns the mode-selecting events that no other session of @pids enables, or NULL if no other
 * session records them. The folder @scratch is created and removed again.
 */
GStrv modes_disabled_events(char **pids, const char *scratch);
