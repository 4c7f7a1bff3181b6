/*
 * Keeps a recording going while its relay comes and goes.
 *
 * LTTng does not reconnect. So when the relay of a stream has gone, a thread stops the session, and
 * replaces it with one of the same name once the relay is back. The drains go on meanwhile, and
 * begin an epoch when they can emit again. A flight recorder connects anew for each snapshot.
 *
 * weft cannot remove what is on the relay. To stay within --max-size there, each session of a
 * stream gets half of the room that is left, and a flight recorder stops sending.
 */
#pragma once

#include "session/plan.h"

/* Call this once the session has started. Without a relay, the other functions do nothing. */
void relay_start(const Plan *plan);

/* Call this after each pass. */
void relay_update(void);

/* Whether the session is stopped because of an outage. Only relay_update() makes it false. */
bool relay_is_down(void);

/* Returns the most bytes that a bounded stream keeps on the relay for each CPU. */
uint64_t relay_bytes_kept(void);

/*
 * Sends a flight recorder's buffers, which take at most @size_max bytes. Any one thread may call
 * it. Returns NULL, or a text that says why they were not sent.
 */
char *relay_send_snapshot(const char *reason, uint64_t size_max);

/* Call this before the session is ended. Returns what the relay lacks, or NULL. */
char *relay_stop(void);
