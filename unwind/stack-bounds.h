/*
 * The part of a stack that a walk may read. Wrong unwind data or a clobbered frame pointer yields
 * wild addresses.
 *
 * The top of a thread's own stack is known, so a read between the stack pointer and there cannot
 * fault. Any other stack, a coroutine's or an alternate signal stack, is called foreign here. Its
 * top is unknown, so the kernel is asked about each page before it is read.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "unwind/machine.h"

#define EXTENT_MAX_BYTES ((uintptr_t)1 << 30)

/* No machine has smaller pages. */
#define EXTENT_PAGE_BYTES ((uintptr_t)4096)

/* The kernel maps nothing else within twice this distance below the first thread's stack. */
#define EXTENT_FIRST_STACK_BYTES ((uintptr_t)64 << 20)

/* The dynamic loader's note of the first thread's initial stack pointer. */
extern void *__libc_stack_end __attribute__((visibility("default")));

struct extent {
	uintptr_t low;
	uintptr_t high;
	bool is_foreign;
};

/* What is known of the stack of a thread other than the first. It ends at the descriptor. */
struct own_stack {
	uintptr_t low;   /* Every page from here up to the descriptor is readable. */
	uintptr_t floor; /* The page below this is not. */
};

extern __thread struct own_stack extent_own_stack __attribute__((tls_model("initial-exec")));

/* While *@flag is true no system call is made, and a foreign stack is read unchecked. */
void extent_watch_sandbox(const bool *flag);

/* Whether the word at @address can be read. @checked_page, at first 0, saves asking again. */
bool extent_check(uintptr_t address, uintptr_t *checked_page);

/* Finds out whether the thread's own stack reaches down to @sp, and remembers it. */
bool extent_extend_own(uintptr_t sp);

static inline uintptr_t extent_page_of(uintptr_t address)
{
	return address & -EXTENT_PAGE_BYTES;
}

static inline bool extent_is_foreign(uintptr_t sp)
{
	return (uintptr_t)__libc_stack_end - sp > EXTENT_FIRST_STACK_BYTES &&
	       (sp < extent_own_stack.low || sp >= machine_thread_descriptor()) &&
	       !extent_extend_own(sp);
}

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
	return (struct extent){ sp - MACHINE_RED_ZONE, ceiling, extent_is_foreign(sp) };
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
	uintptr_t checked_page = 0;

	if (!address || address < extent->low || address >= extent->high ||
	    extent->high - address < MACHINE_WORD ||
	    (extent->is_foreign && !extent_check(address, &checked_page)))
		return false;
	*word = extent_peek(address);
	return true;
}
