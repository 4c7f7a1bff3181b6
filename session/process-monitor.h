/*
 * Keeps two things about the recorded processes that a reader needs and the trace cannot provide.
 * Their binaries go to the binary cache, through binary-saver.h. When root records, the users that
 * they run as go to a list in the recording's folder, through privileges/users.h.
 */
#pragma once

#include <glib.h>
#include <sys/socket.h>

#include "weft/arena.h"

typedef struct ProcessMonitor ProcessMonitor;
typedef struct MonitoredProcess MonitoredProcess;

/* @folder is the recording's, or NULL. This starts a thread, so block your signals first. */
ProcessMonitor *process_monitor_new(const char *folder);

/* Waits until all binaries are copied. */
void process_monitor_free(ProcessMonitor *monitor);

/* Adds a process that has just begun a program with @peer's ids. g_free() removes it. */
MonitoredProcess *process_monitor_add(ProcessMonitor *monitor, const struct ucred *peer);

/*
 * Notices if the process has given up root, and from time to time looks for new libraries. It is
 * cheap enough to call every few milliseconds.
 */
void process_monitor_check(MonitoredProcess *process);

/* A callback for drain_visit_modules(). @data is a MonitoredProcess. */
void process_monitor_note_module(const struct arena_module *module, const char *path, void *data);

/* Adds, checks and removes drop-in processes so as to match @pids, an array of pid_t. */
void process_monitor_poll(ProcessMonitor *monitor, const GArray *pids);
