/*
 * The recording's LTTng session. liblttng-ctl leaves the user's current session alone, and would
 * wait for ever for a daemon that is stuck, so every step here has a deadline.
 */
#pragma once

#include <sys/types.h>

#include "analysis/error.h"

#define SESSION_STEP_LIMIT_S 5

/* Finds the daemon that `lttng` would use, or starts one as it would, and leaves it running. */
bool session_ensure_daemon(GError **error);

/* Starts a session that records the weft:* events of the calling process, and of no other. */
bool session_start(const char *name, const char *folder, GError **error);

/* Waits until the trace is on disk, and removes the session, if there is one. */
bool session_end(const char *name, GError **error);
