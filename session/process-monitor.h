/*
 * Keeps what a later reading needs to know about the recorded processes, and the trace cannot tell:
 * their binaries, which go to the cache, and for root the users that they run as.
 *
 * Binaries are copied on a thread of their own, as soon as they are seen. Each is taken from the
 * process's own mapping, or else opened by its path with that process's credentials.
 */
#pragma once

#include <glib.h>
#include <sys/socket.h>

#include "weft/arena.h"

typedef struct Traced Traced;
typedef struct TracedProcess TracedProcess;

/* @folder is the recording's, or NULL. The caller has blocked the signals that it waits for. */
Traced *traced_new(const char *folder);

/* Waits until all binaries are copied. */
void traced_free(Traced *traced);

/* For a process that has just begun a program. @peer is what the kernel said of it then. */
TracedProcess *traced_add(Traced *traced, const struct ucred *peer);
void traced_remove(TracedProcess *process);

/*
 * Notices if the process has given up root, and now and then looks for new libraries. It is cheap
 * enough to call every few milliseconds.
 */
void traced_check(TracedProcess *process);

/* For drain_visit_modules(), with a TracedProcess. */
void traced_note_module(const struct arena_module *module, const char *path, void *process);

/* Adds, checks and removes processes that have no arena. @pids has the pid_t of each. */
void traced_poll(Traced *traced, const GArray *pids);
