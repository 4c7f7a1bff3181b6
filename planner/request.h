/* What the planner is to do with one function of a module, and what became of that. */
#pragma once

#include "analysis/symbols/elf/symbol-table.h"
#include "weft/patch.h"

typedef struct {
	const ElfSymbol *symbol;
	enum patch_kind kind;
	uint32_t data;       /* For these two, see struct patch_entry. */
	uint8_t stack_words; /* An even number. */
	uint32_t watches;    /* Bit N is set if the Nth --snapshot-on-call names the function. */
	enum patch_outcome outcome;
} Request;
