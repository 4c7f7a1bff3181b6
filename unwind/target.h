/*
 * Describes the process whose stack is unwound. The code that interprets unwind data (fde, cfi,
 * expression, context and rule) finds modules and reads stacks only through a target. So it can
 * also work on another process, or on a copy of a stack.
 *
 * self.h has the target for the calling process. unwind.h adds caches and direct loads to that one.
 */
#pragma once

#include "unwind/machine.h"

/* An executable or a library that the target has loaded. */
struct unwind_module {
	/*
	 * Where the unwinder can read the module's .eh_frame_hdr, or NULL if it has none. The
	 * .eh_frame section must be readable too, at the same distance as in the target. Both are
	 * trusted: their lengths and offsets are not checked against the size of the module.
	 */
	const uint8_t *eh_frame_hdr;
	uintptr_t to_target; /* Added to a pointer into those, it gives the target's address. */
	bool is_cacheable;   /* The caller learns of it when the module is unloaded. */
};

/* The addresses from @low to just below @high, which a walk may read. */
struct address_range {
	uintptr_t low;
	uintptr_t high;
	bool is_foreign; /* @high is only a guess, so parts of the range may not be mapped. */
};

struct unwind_target {
	/* Returns false if no module contains @address. */
	bool (*find_module)(const struct unwind_target *target, uintptr_t address,
			    struct unwind_module *module);
	/* Returns the stack that @sp points into, from the red zone below @sp up to its top. */
	struct address_range (*find_stack)(const struct unwind_target *target, uintptr_t sp);
	/* Reads the word at @address, which lies in @range. On failure it leaves @word alone. */
	bool (*read_word)(const struct unwind_target *target, const struct address_range *range,
			  uintptr_t address, uintptr_t *word);
	/* Only frame-pointer.h and call-site.h need these two. Any address may be passed. */
	bool (*is_module_code)(const struct unwind_target *target, uintptr_t address);
	bool (*read_code)(const struct unwind_target *target, uintptr_t address, void *code,
			  size_t size);
#ifdef __aarch64__
	/* Does for the target what machine_is_trampoline() does for the calling process. */
	bool (*is_trampoline)(const struct unwind_target *target, uintptr_t address);
#endif
};

static inline bool address_range_has_word(const struct address_range *range, uintptr_t address)
{
	return address && address >= range->low && address < range->high &&
	       range->high - address >= MACHINE_WORD;
}

/* Returns false, and leaves @word alone, if @address is outside @range or cannot be read. */
static inline bool target_read_word(const struct unwind_target *target,
				    const struct address_range *range, uintptr_t address,
				    uintptr_t *word)
{
	return address_range_has_word(range, address) &&
	       target->read_word(target, range, address, word);
}
