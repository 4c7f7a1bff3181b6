/*
 * Finds out whether a thread's seccomp filters would let weft work. A filter may kill the process
 * for a system call, so weft runs the filters itself first. Only root can read them.
 */
#pragma once

#include "analysis/error.h"
#include "attach/remote-process.h"

/* Fails if any thread has filters that weft lacks itself, and will be unable to read. */
bool seccomp_check_readable(const RemoteProcess *process, GError **error);

/* Fails, and names the call, if a filter forbids one that weft needs. The thread is stopped. */
bool seccomp_check_calls(const RemoteProcess *process, pid_t tid, GError **error);
