/*
 * Starts a child process that cleans up after this one, however this one ends: a report often ends
 * by SIGPIPE or Ctrl-C. The child keeps the rights that this process had when it started the child.
 */
#pragma once

#include "os/fork.h"

/*
 * Runs @serve in the child, and returns this process's end of a socket to it, or -1.
 *
 * The child has only two descriptors: its end of the socket as standard input, and @kept unless
 * that is -1. It reads end-of-file when this process ends. exit() waits for @serve to return.
 */
int cleanup_process_start(void (*serve)(void *data), void *data, int kept, GError **error);

/* Called by @serve. Returns true for each byte that the parent sends, and false at end-of-file. */
bool cleanup_process_await_request(void);
