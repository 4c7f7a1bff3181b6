/*
 * How other commands reach a recording in progress: through a socket in its folder, which only the
 * owner can enter. A connection carries one question and one answer, as messages of protocol.h.
 */
#pragma once

#include "analysis/error.h"
#include "session/protocol.h"

#define CONTROL_NAME ".weft-control"

/* Returns the listening descriptor, or -1 if the folder cannot hold a socket. */
int control_listen(const char *folder);
void control_close(int listener, const char *folder);

/* Returns the answer's text. */
char *control_request(const char *folder, enum message_kind question, GError **error);
