/*
 * Tells apart functions that identical code folding (ICF) has merged into one. The linker does that
 * with --icf (lld and gold), and gcc with -fipa-icf, which -O2 turns on.
 *
 * Folded functions are several symbols at one address. Only the caller shows which of them ran,
 * because its debug information may name the function that each call was meant for. If it does not,
 * the place gets all the names, as in "control_step or load_settings".
 */
#pragma once

#include "analysis/symbols/names/name.h"
#include "analysis/symbols/symbols.h"

typedef struct Icf Icf;

void icf_free(Icf *icf);

/*
 * Works like binary_code_at(), for a function that was called by the instruction at @caller_address
 * in @caller. @caller is NULL if it is unknown.
 */
const CodePlace *icf_code_at(Binary *binary, uint64_t address, Binary *caller,
			     uint64_t caller_address, size_t *count);

/* Returns an array with the Name of each symbol at @address, aliases included. It may be empty. */
const GArray *icf_names_at(Binary *binary, uint64_t address);
