/* Tells from a blocked thread's system call what kind of wait it is in, and what it waits for. */
#pragma once

#include <sys/types.h>

#include "sampler/unwinder/stack-walk.h"
#include "weft/threads.h"

struct blocked_thread {
	int tasks; /* The folder /proc/PID/task. */
	pid_t tid;
	int memory;
	/* If this is not 0, the process's sockets may be borrowed to ask for their peers. */
	pid_t lending_pid;
	const struct blocked_position *position;
	const struct code_module *module; /* The one that made the call, or NULL. */
};

/* Sets the sample's kind and object. */
void system_call_describe(const struct blocked_thread *thread, struct thread_sample *sample);
