/*
 * The part of a stack that a walk may read. Wrong unwind data or a clobbered frame pointer yields
 * wild addresses, and there is no asking the kernel whether they are mapped.
 *
 * On a thread's own stack the extent is exact, so no read can fault. The top of a coroutine's or an
 * alternate signal stack is unknown: there the extent only rules out what is plainly absurd.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/unwind/machine.h"

#define EXTENT_MAX_BYTES ((uintptr_t)1 << 30)

/* The dynamic loader's note of the first thread's initial stack pointer. */
extern void *__libc_stack_end __attribute__((visibility("default")));

struct extent {
	uintptr_t low;
	uintptr_t high;
};

/* No frame of the stack that @sp points into has its CFA above this address. */
static inline uintptr_t extent_ceiling(uintptr_t sp)
{
	uintptr_t to_descriptor = machine_thread_descriptor() - sp;
	uintptr_t to_first_frame = (uintptr_t)__libc_stack_end - sp;
	/* A landmark that lies below @sp wraps round to a huge distance. */
	uintptr_t room = to_descriptor < to_first_frame ? to_descriptor : to_first_frame;

	return sp + (room < EXTENT_MAX_BYTES ? room : EXTENT_MAX_BYTES);
}

/* An epilogue's unwind data may still name the slots that it has popped, hence the red zone. */
static inline struct extent extent_of_stack(uintptr_t sp, uintptr_t ceiling)
{
	return (struct extent){ .low = sp - MACHINE_RED_ZONE, .high = ceiling };
}

/* For an address that is known to be readable. The slot may have any type and alignment. */
static inline uintptr_t extent_peek(uintptr_t address)
{
	typedef uintptr_t any_word __attribute__((may_alias, aligned(1)));

	return *(const any_word *)address;
}

/* Leaves @word alone if @address is out of bounds. */
static inline bool extent_load(const struct extent *extent, uintptr_t address, uintptr_t *word)
{
	if (!address || address < extent->low || address >= extent->high ||
	    extent->high - address < MACHINE_WORD)
		return false;
	*word = extent_peek(address);
	return true;
}
