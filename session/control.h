/*
 * Lets other commands reach a running recording, through a socket in its folder that only the owner
 * may connect to. A connection carries one request and one reply, as messages of protocol.h.
 */
#pragma once

#include "analysis/error.h"
#include "session/protocol.h"

#define CONTROL_NAME ".weft-control"

/* Returns the listening descriptor, or -1 if the folder cannot hold a socket. */
int control_listen(const char *folder);
void control_close(int listener, const char *folder);

/* Sends a request to the recording in @folder. Returns the text of the reply, or NULL. */
char *control_request(const char *folder, enum message_kind request, GError **error);
