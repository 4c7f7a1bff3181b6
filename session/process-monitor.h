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

typedef struct ProcessMonitor ProcessMonitor;
typedef struct MonitoredProcess MonitoredProcess;

/* @folder is the recording's, or NULL. The caller has blocked the signals that it waits for. */
ProcessMonitor *process_monitor_new(const char *folder);

/* Waits until all binaries are copied. */
void process_monitor_free(ProcessMonitor *traced);

/* For a process that has just begun a program. @peer is what the kernel said of it then. */
MonitoredProcess *process_monitor_add(ProcessMonitor *traced, const struct ucred *peer);
void process_monitor_remove(MonitoredProcess *process);

/*
 * Notices if the process has given up root, and now and then looks for new libraries. It is cheap
 * enough to call every few milliseconds.
 */
void process_monitor_check(MonitoredProcess *process);

/* For drain_visit_modules(), with a MonitoredProcess. */
void process_monitor_note_module(const struct arena_module *module, const char *path,
				 void *process);

/* Adds, checks and removes processes that have no arena. @pids has the pid_t of each. */
void process_monitor_poll(ProcessMonitor *traced, const GArray *pids);
