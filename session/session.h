/* The LTTng session of a recording. It never becomes the user's current one. */
#pragma once

#include "session/daemon.h"

/* Makes and starts it. One of the user's only gets weft's events, and is started if it was not. */
bool session_start(const Plan *plan, GError **error);

/*
 * Waits until all that was emitted has been written, and destroys it. It is no error if there is
 * none. One of the user's is left as session_start() found it, if this process called that.
 */
bool session_end(const Plan *plan, GError **error);

/*
 * Has each drop-in process pass on its counts and begin an epoch, and gives them time to. Fails if
 * the session no longer runs.
 */
bool session_begin_epoch(const Plan *plan);

enum rotation {
	ROTATION_DONE,
	ROTATION_REFUSED, /* The last one is too recent, or the daemon is busy. */
	ROTATION_FAILED,
};

/* Closes the current chunk, which LTTng then moves to the folder "archives". */
enum rotation session_rotate(const Plan *plan);

/*
 * Ends each stream's packet, by stopping the session for a moment in which nobody may emit. Sets
 * *@time to that moment.
 */
bool session_end_packets(const Plan *plan, uint64_t *time);

/* Writes what a flight recorder holds to a folder that LTTng makes inside @folder. */
bool session_snapshot(const Plan *plan, const char *folder, GError **error);
