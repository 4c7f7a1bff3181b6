/*
 * A child process that tidies up after this one, however this one ends: a report often ends by
 * SIGPIPE or Ctrl-C. The child keeps the rights that this process had when it was started.
 */
#pragma once

#include "os/fork.h"

/*
 * Runs @serve in the child, where the only descriptors are a socket as standard input, and @kept
 * unless that is -1. The socket ends when this process does, and an ordinary exit waits for @serve
 * to return. The result is this end of the socket, or -1.
 */
int cleanup_process_start(void (*serve)(void *data), void *data, int kept, GError **error);

/* For @serve. Returns true for each byte that is sent, and false at the end. */
bool cleanup_process_await_request(void);
