/*
 * Keeps two things about the recorded processes that a reader needs and the trace cannot provide.
 * Their binaries go to the binary cache, through binary-saver.h. When root records, the users that
 * they run as go to a list in the recording's folder, through privileges/users.h.
 *
 * A program has one monitor, which it starts once.
 */
#pragma once

#include <glib.h>
#include <sys/socket.h>

#include "privileges/credentials.h"
#include "weft/arena.h"

typedef struct MonitoredProcess MonitoredProcess;

/* @folder is the recording's, or NULL. Block your signals first, as this starts a thread. */
void process_monitor_start(const char *folder);

/* Waits until all binaries are copied. */
void process_monitor_stop(void);

/* Adds a process that has just begun a program with @peer's ids. g_free() removes it. */
MonitoredProcess *process_monitor_add(const struct ucred *peer);

/*
 * Notices if the process has given up root, and from time to time looks for new libraries. It is
 * cheap enough to call every few milliseconds.
 */
void process_monitor_check(MonitoredProcess *process);

/* Returns the user whose rights apply to the files that the process names. */
const Credentials *process_monitor_user(MonitoredProcess *process);

/* A callback for drain_visit_modules(). @data is a MonitoredProcess. */
void process_monitor_note_module(const struct arena_module *module, const char *path, void *data);

/* Opens a module's file with the rights of @data, which is a MonitoredProcess. May return -1. */
int process_monitor_open_module(const char *path, void *data);

/* Adds, checks and removes drop-in processes so as to match @pids, an array of pid_t. */
void process_monitor_poll(const GArray *pids);
