/*
 * The general way to unwind: it follows every register and reads the unwind data afresh for each
 * frame. It is slow, and serves the rare frames that no compact rule can describe.
 */
#pragma once

#include "unwind/target.h"

/* The registers of one frame. Those that cannot be recovered are 0, which no check lets through. */
struct context {
	uintptr_t registers[MACHINE_REGISTERS];
	uintptr_t ceiling;
	uint32_t irregular_steps; /* Those that need not have gone up the stack. */
	bool interrupted;         /* The program counter is exact, not a return address. */
};

/* Describes the calling function, and is of use only until that returns or is stepped out of. */
static inline __attribute__((always_inline)) void context_capture(struct context *context)
{
	__builtin_memset(context, 0, sizeof(*context));
	machine_capture(context->registers);
}

/* Moves to the caller. Repeated steps always come to fail, and @context is of no use afterwards. */
bool context_step(struct context *context, const struct unwind_target *target);
