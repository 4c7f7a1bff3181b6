/*
 * The general way to unwind, for any target (see target.h). It tracks every register, and
 * interprets the unwind data again for each frame. That is slow, so a walk of the calling thread
 * uses it only for the rare frames that no compact rule can describe.
 */
#pragma once

#include "unwind/target.h"

/*
 * The registers of one frame. A register that cannot be recovered is 0, and a step that relies on
 * it fails. To start a walk, set the registers and @interrupted, and zero the rest.
 */
struct context {
	uintptr_t registers[MACHINE_REGISTERS];
	uintptr_t ceiling;        /* The top of the current stack, or 0 before the first step. */
	uint32_t irregular_steps; /* Counts the steps that may not have moved up the stack. */
	bool was_in_thunk;        /* The last step was out of a thunk; see patched.h. */
	bool interrupted;         /* The program counter is exact, and not a return address. */
};

/* Captures the calling function's registers. They are valid only until that function returns. */
static inline __attribute__((always_inline)) void context_capture(struct context *context)
{
	__builtin_memset(context, 0, sizeof(*context));
	machine_capture(context->registers);
}

/* Moves to the caller's frame. Every walk ends with a failed step, which invalidates @context. */
bool context_step(struct context *context, const struct unwind_target *target);
