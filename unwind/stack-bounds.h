/*
 * The part of a stack that a walk may read. Wrong unwind data or a clobbered frame pointer yields
 * wild addresses.
 *
 * The top of a thread's own stack is known, so a read between the stack pointer and there cannot
 * fault. Any other stack, a coroutine's or an alternate signal stack, is called foreign here. Its
 * top is unknown, so the kernel is asked about each page before it is read.
 */
#pragma once

#include "unwind/target.h"

#define STACK_BYTES_MAX ((uintptr_t)1 << 30)

/* No machine has smaller pages. */
#define STACK_PAGE_BYTES ((uintptr_t)4096)

/* The kernel maps nothing else within twice this distance below the first thread's stack. */
#define MAIN_STACK_BYTES ((uintptr_t)64 << 20)

/* The dynamic loader's note of the first thread's initial stack pointer. */
extern void *__libc_stack_end __attribute__((visibility("default")));

/* What is known of the stack of a thread other than the first. It ends at the descriptor. */
struct own_stack {
	uintptr_t low;   /* Every page from here up to the descriptor is readable. */
	uintptr_t floor; /* The page below this is not. */
};

extern __thread struct own_stack stack_bounds_own __attribute__((tls_model("initial-exec")));

/* While *@flag is true no system call is made, and a foreign stack is read unchecked. */
void stack_bounds_watch_sandbox(const bool *flag);

/* Whether the word at @address can be read. @checked_page, at first 0, saves asking again. */
bool stack_bounds_check(uintptr_t address, uintptr_t *checked_page);

/* Finds out whether the thread's own stack reaches down to @sp, and remembers it. */
bool stack_bounds_extend_own(uintptr_t sp);

static inline uintptr_t page_of(uintptr_t address)
{
	return address & -STACK_PAGE_BYTES;
}

static inline bool stack_bounds_is_foreign(uintptr_t sp)
{
	return (uintptr_t)__libc_stack_end - sp > MAIN_STACK_BYTES &&
	       (sp < stack_bounds_own.low || sp >= machine_thread_descriptor()) &&
	       !stack_bounds_extend_own(sp);
}

/* No frame of the stack that @sp points into has its CFA above this address. */
static inline uintptr_t stack_bounds_ceiling(uintptr_t sp)
{
	uintptr_t to_descriptor = machine_thread_descriptor() - sp;
	uintptr_t to_main_top = (uintptr_t)__libc_stack_end - sp;
	/* A landmark that lies below @sp wraps round to a huge distance. */
	uintptr_t room = to_descriptor < to_main_top ? to_descriptor : to_main_top;

	return sp + (room < STACK_BYTES_MAX ? room : STACK_BYTES_MAX);
}

/* An epilogue's unwind data may still name the slots that it has popped, hence the red zone. */
static inline struct address_range stack_bounds_range(uintptr_t sp, uintptr_t ceiling)
{
	return (struct address_range){ sp - MACHINE_RED_ZONE, ceiling,
				       stack_bounds_is_foreign(sp) };
}

/* For an address that is known to be readable. The slot may have any type and alignment. */
static inline uintptr_t stack_bounds_peek(uintptr_t address)
{
	typedef uintptr_t any_word __attribute__((may_alias, aligned(1)));

	return *(const any_word *)address;
}

/* Leaves @word alone if @address is out of bounds. */
static inline bool stack_bounds_load(const struct address_range *range, uintptr_t address,
				     uintptr_t *word)
{
	uintptr_t checked_page = 0;

	if (!address_range_has_word(range, address) ||
	    (range->is_foreign && !stack_bounds_check(address, &checked_page)))
		return false;
	*word = stack_bounds_peek(address);
	return true;
}
