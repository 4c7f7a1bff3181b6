/*
 * Walks the stack of a blocked thread in another process, without stopping the thread. The caller
 * must check afterwards that the thread has not run meanwhile.
 *
 * Nothing that the process has in its memory can make a walk crash or go on for ever.
 */
#pragma once

#include <stdbool.h>

#include "sampler/unwinder/remote-target.h"
#include "weft/format.h"

#define SYSTEM_CALL_ARGUMENTS 6

/* Where a thread is blocked, as /proc/PID/task/TID/syscall shows it. */
struct blocked_position {
	int64_t number; /* That of the system call, or -1 if it is in none. */
	uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
	uint64_t sp;
	uint64_t pc;
};

struct walk_start {
	struct blocked_position position;
	/* For a wrapped call these are as in struct open_call, and the stack begins there. */
	uint64_t caller;
	uint64_t cfa;
	uint64_t frame_pointer; /* It is 0 unless the thread has been stopped with ptrace. */
};

/* Each frame is an address inside an instruction, as in unwind/unwind.h. None is weft's own. */
struct walked_stack {
	uint32_t depth;
	uint32_t is_truncated;
	uint64_t frames[STACK_DEPTH_MAX];
};

void stack_walk(struct remote_target *remote, const struct walk_start *start,
		struct walked_stack *stack);
