/*
 * Lets a wrapper run in place of a function that was patched as PATCH_WRAPPED.
 *
 * With gcc's -fipa-ra, a caller may keep a value in any register that the function leaves alone.
 * So every register must come back as the original left it. The stub saves the general ones, but
 * saving the vector registers would take too long. A wrapper is therefore compiled without them,
 * in libpatch-hooks.la, and calls all other code through patch_call_saving_vectors().
 */
#pragma once

#include "weft/patch.h"

/* stubs-x86_64.S knows this layout. */
struct patch_call {
	/* The registers that a call may change. patch_call_original() loads and stores them all. */
	uintptr_t arguments[6];
	uintptr_t result;
	uintptr_t scratch[2];

	const struct patch *patch; /* patch->entry.data is the number that the planner gave. */
	uintptr_t *stack; /* Points at the return address. The stack's arguments follow it. */
};

/* It runs without the guard, and must call patch_call_original() exactly once. */
typedef void PatchWrapper(struct patch_call *call);

/* Set this before anything is patched. Until then, no PATCH_WRAPPED entry is applied. */
extern PatchWrapper *patch_wrapper __attribute__((visibility("hidden")));

/* Calls the original. It overwrites @call->arguments, so copy those that are needed afterwards. */
void patch_call_original(struct patch_call *call);

/* Calls ordinary code, and preserves the vector registers. This takes up to 3 KiB of stack. */
void patch_call_saving_vectors(void (*function)(void *data), void *data);
