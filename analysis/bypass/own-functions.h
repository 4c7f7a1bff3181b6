/*
 * What the file of an executable or library shows of its own allocator, locks and hooks. One that
 * passes every call on to a wrapped function hides nothing.
 */
#pragma once

#include "analysis/symbols/symbols.h"
#include "weft/bypass.h"

/* Each name is a constant, and NULL if there is no such function. */
typedef struct {
	bool is_exported;
	const char *not_forwarded; /* A definition that does not pass its calls on. */
	const char
		*called_directly; /* One that the file's other code calls, not by way of the PLT. */
} OwnGroup;

typedef struct {
	OwnGroup groups[BYPASS_GROUPS];
	/* An allocator that has other names than malloc(), or whose symbols have been stripped. */
	const char *allocator;
} OwnFunctions;

enum {
	OWN_WITH_CALLERS = 1 << 0,    /* Fills in @called_directly, for which all code is read. */
	OWN_WITH_DEBUG_FILE = 1 << 1, /* Also looks for an allocator in a separate symbol table. */
};

/* Returns NULL if the file cannot be read. The caller frees the result with g_free(). */
OwnFunctions *own_functions_find(Binary *binary, unsigned options);
