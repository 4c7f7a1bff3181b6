/*
 * Names an image's generated code from its /tmp/perf-PID.map. The names go into the trace, in each
 * epoch that uses them, so no reader needs the file. It is not opened until a stack or a sample has
 * an address outside every module.
 *
 * The file is looked for in the process's own /tmp, under the pid that the process knows. It is
 * opened with the process's rights, and must belong to its user or to root.
 */
#pragma once

#include "probes/drain/drain.h"
#include "session/process-monitor.h"

typedef struct JitNames JitNames;

/* @pid is the process's pid for the collector, and @own_pid the one in its own namespace. */
JitNames *jit_names_new(struct drain *drain, MonitoredProcess *process, pid_t pid, pid_t own_pid);
void jit_names_free(JitNames *names);

/* Call this before each pass. It names the addresses that the file did not have until now. */
void jit_names_update(JitNames *names, bool is_last_pass);
