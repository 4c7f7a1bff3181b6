/*
 * With --events, each process emits its own tracepoints, so the session must track its pid as well
 * as the collector's. Without that option these functions do nothing.
 */
#pragma once

#include <sys/types.h>

#include "session/plan.h"

void tracked_pids_init(const Plan *plan);

/* @inner_pid is the process's pid in its own namespace, which is the one that LTTng goes by. */
void tracked_pids_add(pid_t pid, pid_t inner_pid);

/* The process has ended, and its pid may go to one that is not in the recording. */
void tracked_pids_remove(pid_t pid);
