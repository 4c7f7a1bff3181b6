/*
 * Inspects the file of an executable or library for its own allocator, lock functions and call
 * hooks. Such a definition hides calls from weft, unless it forwards every call to a wrapped
 * function.
 */
#pragma once

#include "analysis/symbols/symbols.h"
#include "weft/bypass.h"

/*
 * Describes one bypass_group. Each name is a static string, or NULL if there is no such function.
 */
typedef struct {
	bool is_exported;
	const char *not_forwarded;   /* A definition that does not forward its calls. */
	const char *called_directly; /* A definition that the file calls without the PLT. */
} OwnGroup;

typedef struct {
	OwnGroup groups[BYPASS_GROUPS];
	/* An allocator whose functions have other names than malloc(), or have been stripped. */
	const char *allocator;
} OwnFunctions;

enum {
	OWN_WITH_CALLERS = 1 << 0,    /* Fills in @called_directly, which reads all of the code. */
	OWN_WITH_DEBUG_FILE = 1 << 1, /* Also looks for an allocator in a separate symbol table. */
};

/* Returns NULL if the file cannot be read. The caller frees the result with g_free(). */
OwnFunctions *own_functions_find(Binary *binary, unsigned options);
