/*
 * Decides which stack addresses a walk of the calling thread may read. Wrong unwind data or an
 * overwritten frame pointer produces wild addresses, and reading one must not crash the program.
 *
 * The top of a thread's own stack is known, so a read between the stack pointer and that top cannot
 * fault. Any other stack, such as a coroutine's or an alternate signal stack, is called foreign.
 * Its top is unknown, so the kernel is asked about each page before that page is read.
 */
#pragma once

#include "unwind/target.h"

#define STACK_BYTES_MAX ((uintptr_t)1 << 30)

/* No machine has smaller pages. */
#define STACK_PAGE_BYTES ((uintptr_t)4096)

/* The kernel maps nothing else within twice this distance below the main thread's stack. */
#define MAIN_STACK_BYTES ((uintptr_t)64 << 20)

/* The main thread's initial stack pointer, as the dynamic linker saved it. */
extern void *__libc_stack_end __attribute__((visibility("default")));

/* What is known about the stack of a thread other than the main one. Its top is the descriptor. */
struct own_stack {
	uintptr_t low;   /* Every page from here up to the descriptor is readable. */
	uintptr_t floor; /* The page below this is not readable. */
};

extern __thread struct own_stack stack_bounds_own __attribute__((tls_model("initial-exec")));

/*
 * Returns whether the word at @address can be read. *@checked_page starts as 0, and remembers the
 * last readable page so that the kernel is not asked about it again.
 */
bool stack_bounds_check(uintptr_t address, uintptr_t *checked_page);

/* False in a sandbox, where stack_bounds_check() has to assume that a page can be read. */
bool stack_bounds_may_ask_kernel(void);

/* Returns whether @size bytes, at most a page, are known to be readable. They can be anywhere. */
bool stack_bounds_is_readable(uintptr_t address, size_t size);

/* Returns whether the thread's own stack reaches down to @sp, and remembers the answer. */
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

/* Returns the ceiling of the stack that @sp points into: no frame there has a higher CFA. */
static inline uintptr_t stack_bounds_ceiling(uintptr_t sp)
{
	uintptr_t to_descriptor = machine_thread_descriptor() - sp;
	uintptr_t to_main_top = (uintptr_t)__libc_stack_end - sp;
	/* If either address lies below @sp, its distance wraps round to a huge number. */
	uintptr_t room = to_descriptor < to_main_top ? to_descriptor : to_main_top;

	return sp + (room < STACK_BYTES_MAX ? room : STACK_BYTES_MAX);
}

/* This includes the red zone, since an epilogue's unwind data may refer to popped slots. */
static inline struct address_range stack_bounds_range(uintptr_t sp, uintptr_t ceiling)
{
	return (struct address_range){ sp - MACHINE_RED_ZONE, ceiling,
				       stack_bounds_is_foreign(sp) };
}

/* Reads a word that is known to be readable. It may have any type and alignment. */
static inline uintptr_t stack_bounds_peek(uintptr_t address)
{
	typedef uintptr_t any_word __attribute__((may_alias, aligned(1)));

	return *(const any_word *)address;
}

/* Returns false, and leaves @word alone, if @address is outside @range or cannot be read. */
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
