/*
 * Starts, cuts and ends the LTTng session of a recording. The session never becomes the current one
 * of the user's lttng command.
 */
#pragma once

#include "session/daemon.h"

/*
 * Creates and starts the session. If the user made it, this only enables weft's events in it, and
 * starts it if it is not running.
 */
bool session_start(const Plan *plan, GError **error);

/*
 * Waits until every event has been written, and destroys the session. It succeeds if there is no
 * session. A session that the user made is only stopped, and only if this process started it.
 */
bool session_end(const Plan *plan, GError **error);

/*
 * Makes each drop-in process emit its counts and begin an epoch, and waits a moment for that. Fails
 * if the session is not running.
 */
bool session_begin_epoch(const Plan *plan);

enum rotation {
	ROTATION_DONE,
	ROTATION_REFUSED, /* The previous rotation is too recent, or the daemon is busy. */
	ROTATION_FAILED,
};

/* Closes the current chunk, which LTTng then moves to the folder "archives". */
enum rotation session_rotate(const Plan *plan);

/*
 * Ends each stream's packet, by stopping the session for a moment. Nobody may emit events during
 * this call. Sets *@time to a time at which the session was stopped.
 */
bool session_end_packets(const Plan *plan, uint64_t *time);

/* Stops a session whose relay has gone, so that nobody waits for room in its buffers. */
void session_suspend(const Plan *plan);

/* Replaces that session with a new one, which takes events from the same processes. */
bool session_resume(const Plan *plan);

/* Writes what a flight recorder holds to a folder that LTTng makes inside @folder. */
bool session_snapshot(const Plan *plan, const char *folder, GError **error);

/* Sends the same to the plan's relay, where the folder's name begins with @name. */
bool session_send_snapshot(const Plan *plan, const char *name, GError **error);
