/* Recognizes a return address by the call instruction that precedes it. */
#pragma once

#include "unwind/target.h"

/* Both members are 0 if the function's address was in a register. */
struct call_site {
	uintptr_t callee; /* The function that a direct call names. */
	uintptr_t slot;   /* Where an indirect call found the function's address. */
};

/* Returns false unless the instruction that ends at @return_address is a call. */
bool call_site_decode(const struct unwind_target *target, uintptr_t return_address,
		      struct call_site *call);

/* Does the same, but fails for an address that is not in the code of a module. */
static inline bool call_site_in_module(const struct unwind_target *target, uintptr_t return_address,
				       struct call_site *call)
{
	return target->is_module_code(target, return_address - 1) &&
	       call_site_decode(target, return_address, call);
}
