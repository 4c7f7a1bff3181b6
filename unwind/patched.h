/*
 * Lets a walk of the calling thread see through what runtime/patch/ has done to the program.
 *
 * A patched function returns to a thunk, which stands for one real return address and never
 * changes. Its first instructions run in a trampoline, which has no unwind data. A walk replaces
 * both kinds of address with the program's own, so the stack looks as it would without the patches.
 */
#pragma once

#include <stdint.h>

#define THUNK_SIZE 16

/* It is all zeroes until something is patched. @thunks_size is set last. */
extern struct patched_code {
	uintptr_t thunks;
	uintptr_t thunks_size;
	const uintptr_t *return_addresses; /* One for each thunk. */
	uintptr_t (*find_origin)(uintptr_t address);
} patched_code __attribute__((visibility("hidden")));

/* Returns the return address that @address stands for, which is usually @address itself. */
static inline __attribute__((always_inline)) uintptr_t patched_return_address(uintptr_t address)
{
#ifdef __x86_64__
	uintptr_t offset = address - patched_code.thunks;

	if (__builtin_expect(offset < patched_code.thunks_size, 0))
		return patched_code.return_addresses[offset / THUNK_SIZE];
#endif
	return address;
}

/* Does the same for the address at which a signal has interrupted the thread. */
static inline uintptr_t patched_origin(uintptr_t address)
{
	return patched_code.find_origin ? patched_code.find_origin(address) : address;
}
