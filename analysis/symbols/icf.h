/*
 * Tells apart functions that were folded into one, because their code is the same: by the linker
 * (--icf in lld and gold) or by gcc (-fipa-icf, which -O2 turns on).
 *
 * Such functions are several symbols at one address. Which of them ran is known only to the
 * caller, whose debug information may name the function that each call was meant for. If it does
 * not, the place is given all the names, as in "control_step or load_settings".
 */
#pragma once

#include "analysis/symbols/names/name.h"
#include "analysis/symbols/symbols.h"

typedef struct Icf Icf;

void icf_free(Icf *icf);

/*
 * As binary_code_at(), for a function that was called by the instruction at @caller_address in
 * @caller. @caller is NULL if that is not known.
 */
const CodePlace *icf_code_at(Binary *binary, uint64_t address, Binary *caller,
			     uint64_t caller_address, size_t *count);

/* Each Name of the function at @address, whether of an alias or of a folded one. May be empty. */
const GArray *icf_names_at(Binary *binary, uint64_t address);
