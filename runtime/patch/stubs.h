/* What stubs-x86_64.S and the C code know of each other. */
#pragma once

#define THUNK_BITS 16
#define THUNKS (1 << THUNK_BITS)

/* The state that xsave keeps: x87, SSE, AVX and AVX-512. */
#define SAVED_STATE_MASK 0xe7

/* Offsets, which patch-hooks.c checks. */
#define PATCH_CODE 64
#define PATCH_STACK_WORDS 149
#define CALL_PATCH 72
#define CALL_STACK 80

#ifndef __ASSEMBLER__

#include <unwind.h>

#include "weft/patch.h"

#pragma GCC visibility push(hidden)

/* These are code, but cannot be called from C. */
extern const char patch_traced_stub[];
extern const char patch_wrapped_stub[];
extern const char patch_exit_stub[];
extern const char patch_thunks[];

/* What each thunk returns to. An entry is 0 until it is claimed, and never changes after that. */
extern uintptr_t patch_return_addresses[THUNKS];

extern uintptr_t patch_saved_state_size;

/*
 * For these two, @stack points at the function's return address. The first returns the thunk that
 * is to call the function, or 0 to leave the return address as it is.
 */
uintptr_t patch_hook_enter(const struct patch *patch, const uintptr_t *stack);
void patch_hook_exit(const uintptr_t *stack);

/* The thunks' personality routine. */
_Unwind_Reason_Code patch_hook_unwind(int version, _Unwind_Action actions);

#pragma GCC visibility pop

#endif
