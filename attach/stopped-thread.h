/*
 * Stops one thread with ptrace, in such a way that it goes on afterwards as if nothing had
 * happened. That holds even if the tracer dies. The process's other threads keep running, and a
 * process that was stopped by a signal stays stopped.
 *
 * The caller must have SIGCHLD blocked, and not ignored.
 */
#pragma once

#include <sys/ptrace.h>

#include "attach/interrupted-call.h"

struct stopped_thread {
	pid_t tid;
	struct user_regs_struct registers; /* It will go on with these. */
	int signal; /* The signal that it is about to receive, at the latest stop, or 0. */
};

enum stop_result {
	STOP_TRAP, /* It has been stopped on its way back to the program's code. */
	STOP_SIGNAL,
	STOP_SYSTEM_CALL,
	STOP_GONE,
	STOP_FORBIDDEN,
	STOP_LATE, /* It is still traced, until the caller exits. */
};

/* Only if this returns STOP_TRAP is the thread stopped, and has to be released. */
enum stop_result stopped_thread_seize(struct stopped_thread *thread, const RemoteProcess *process,
				      const struct glibc *glibc, pid_t tid);

/* Lets the thread go on, by PTRACE_CONT or PTRACE_SYSCALL, and waits for its next stop. */
enum stop_result stopped_thread_resume(struct stopped_thread *thread, int request,
				       uint64_t deadline);

void stopped_thread_release(struct stopped_thread *thread);
