/* Reads what /proc says about a running process. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Which of weft's libraries a process has loaded. */
typedef enum {
	PRELOAD_UNKNOWN, /* The process belongs to another user. */
	PRELOAD_NONE,
	PRELOAD_DROPIN,
	PRELOAD_RECORD,
} Preload;

/* Returns the text of /proc/@pid/@name, or NULL. */
char *proc_read(pid_t pid, const char *name);

Preload proc_preload(pid_t pid);

/* Returns the process's pid in its own namespace, which is the pid that LTTng tracks. */
pid_t proc_namespace_pid(pid_t pid);

/* @kind is a name in /proc/PID/ns, such as "net". */
bool proc_shares_namespace(pid_t pid, const char *kind);

/* Returns 0 if the process has no parent, or has ended. */
pid_t proc_parent(pid_t pid);
