/* Finds out which of the symbols that matter to bypass.c a loaded object defines and imports. */
#pragma once

#include "runtime/bypass/dynamic-symbols.h"
#include "weft/bypass.h"

/* Why a symbol matters. */
enum linkage_role {
	ROLE_REPLACEABLE, /* One of BYPASS_FUNCTIONS. */
	ROLE_WRAPPED,     /* Another wrapped function. Only its imports matter. */
	ROLE_UNWRAPPED,   /* It does a wrapped function's work under another name. */
	ROLE_MEMORY,      /* An allocator could get its memory from it. */
	ROLE_FINALIZE,    /* __cxa_finalize. */
	ROLE_GMON_START,  /* __gmon_start__. */
	ROLE_DLMOPEN,
	ROLE_SANITIZER,
	ROLES
};

#define LINKAGE_SYMBOLS 64

/* A set of those symbols has one bit for each. */
typedef uint64_t symbol_set;

struct linkage {
	const struct link_map *map;
	struct dynamic_symbols table;
	symbol_set defines;
	symbol_set imports;
	symbol_set weak;
	uint32_t indices[LINKAGE_SYMBOLS]; /* The index in @table of each symbol found. */
};

/* Call this once, before any of the other functions. */
void linkage_prepare(void);

void linkage_init(struct linkage *linkage, const struct link_map *map);

/* Returns the symbols that have this role and group. BYPASS_GROUPS stands for any group. */
symbol_set linkage_symbols(enum linkage_role role, enum bypass_group group);

/* Returns the name of the first symbol in @set, which must not be empty. */
const char *linkage_name(symbol_set set);

/* Like dynamic_symbols_slot(), for the first symbol in @set that has a slot. */
const uintptr_t *linkage_slot(const struct linkage *linkage, symbol_set set);
