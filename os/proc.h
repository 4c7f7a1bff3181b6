/* What /proc says about a running process that is to be recorded. */
#pragma once

#include <sys/types.h>

/* Which of weft's libraries a process has loaded. */
typedef enum {
	PRELOAD_UNKNOWN, /* The process belongs to another user. */
	PRELOAD_NONE,
	PRELOAD_DROPIN,
	PRELOAD_RECORD,
} Preload;

/* The text of /proc/@pid/@name, or NULL. */
char *proc_read(pid_t pid, const char *name);

Preload proc_preload(pid_t pid);

/* Its pid in its own namespace, which is what LTTng tracks. */
pid_t proc_namespace_pid(pid_t pid);

/* 0 if it has none, or has ended. */
pid_t proc_parent(pid_t pid);
