/*
 * Finds a function in a binary by the name that a user typed.
 *
 * The search also finds out how the function could be missing from a stack although it made the
 * call. It leaves no frame if it ends in a jump to another function (a tail call), and has none of
 * its own where it is inlined.
 */
#pragma once

#include "analysis/symbols/names/suggestions.h"
#include "analysis/symbols/symbols.h"

typedef enum {
	FUNCTION_ABSENT,
	FUNCTION_SYMBOL_ONLY,
	FUNCTION_DESCRIBED, /* The debug information describes its code, inlined or not. */
} FunctionPresence;

typedef struct {
	GHashTable *tail_callees; /* The set of names that it may reach by tail calls alone. */
	bool jumps_anywhere;      /* One of those tail calls goes through a pointer. */
	GHashTable *containers; /* The set of names of the compiled functions that have its code. */
} FunctionFacts;

void function_facts_init(FunctionFacts *facts);
void function_facts_deinit(FunctionFacts *facts);

/*
 * Returns whether @typed is @function or @signature, either of which may be NULL. @typed may leave
 * out outer scopes and template arguments.
 */
bool function_name_matches(const char *typed, const char *function, const char *signature);

/* Adds what it finds to @facts, which can so cover several binaries. */
FunctionPresence function_search(Binary *binary, const char *typed, FunctionFacts *facts);

/* Lets @suggestions consider every function of the binary. */
void function_search_suggest(Binary *binary, Suggestions *suggestions);
