/*
 * Finds the caller of a frame that has no unwind data, for any target (see target.h).
 *
 * A frame pointer points at a frame record, which holds the caller's frame pointer and the return
 * address. But code may keep anything in that register, so the record has to pass a check. It must
 * begin a chain of records that leads up the stack to a return address in a module, just after a
 * call instruction. The return addresses on the way may be in generated code.
 *
 * A function that leaves the register alone passes with the record of one of its callers, and the
 * frames in between are then missed. The analysis detects that where the function has a symbol.
 */
#pragma once

#include "unwind/target.h"

struct frame_position {
	/* A return address, or one more than the address at which a signal interrupted. */
	uintptr_t pc;
	uintptr_t sp;
	uintptr_t fp;
};

/*
 * Moves @frame to its caller, or returns false and leaves it alone. With a link register, a record
 * can be anywhere in its frame, so the new stack pointer is only a lower bound.
 *
 * *@checked_until is 0 at the start of a walk. It remembers how far the chain has passed the check.
 */
bool frame_pointer_step(const struct unwind_target *target, struct frame_position *frame,
			bool is_interrupted, uintptr_t *checked_until);
