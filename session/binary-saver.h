/*
 * Copies the binaries of the recorded processes to the binary cache, so that a trace keeps its
 * function names after a rebuild. The copying runs on a thread of its own.
 *
 * A binary is taken from the process's own mapping, or else opened by its path with that process's
 * credentials. A process therefore cannot make root copy a file that the process may not read.
 */
#pragma once

#include "privileges/credentials.h"

/* The new thread inherits the signal mask, so first block the signals that you wait for. */
void binary_saver_start(void);

/* Waits until all binaries are copied. */
void binary_saver_stop(void);

/* Returns whether a module is worth saving, and has not been queued for @user before. */
bool binary_saver_wants(const Credentials *user, const char *path, const char *build_id);

/* Queues one module. If @path and @build_id are NULL, it queues all that the process has mapped. */
void binary_saver_queue(pid_t pid, const Credentials *user, const char *path, const char *build_id);

/* Opens a regular file by the path that a process knows, with @user's rights. Returns -1 if not. */
int binary_saver_open(pid_t pid, const Credentials *user, const char *path);
