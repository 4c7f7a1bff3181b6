/* Which of the symbols that matter to bypass.c a loaded object defines, and which it imports. */
#pragma once

#include "runtime/bypass/dynamic-symbols.h"
#include "weft/bypass.h"

/* What a symbol tells. */
enum linkage_role {
	ROLE_REPLACEABLE, /* One of BYPASS_FUNCTIONS. */
	ROLE_WRAPPED,     /* Another wrapped function, of which a definition would tell nothing. */
	ROLE_UNWRAPPED,   /* It does a wrapped function's work under another name. */
	ROLE_MEMORY,      /* It is how an allocator gets its memory. */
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
	uint32_t indices[LINKAGE_SYMBOLS]; /* In @table, for those in either set. */
};

/* Once, before any of the others. */
void linkage_prepare(void);

void linkage_init(struct linkage *linkage, const struct link_map *map);

/* Those of a role. BYPASS_GROUPS stands for any group. */
symbol_set linkage_symbols(enum linkage_role role, enum bypass_group group);

/* For the first symbol of a set that is not empty. */
const char *linkage_name(symbol_set set);

/* As dynamic_symbols_slot(), for the first symbol of a set that has one. */
const uintptr_t *linkage_slot(const struct linkage *linkage, symbol_set set);
