/*
 * Finds a function in a binary by the name that a person types, and tells how it could be missing
 * from a stack that it caused: a function that ends in a jump to another leaves no frame.
 */
#pragma once

#include "analysis/symbols/names/suggestions.h"
#include "analysis/symbols/symbols.h"

typedef enum {
	FUNCTION_ABSENT,
	FUNCTION_SYMBOL_ONLY,
	FUNCTION_DESCRIBED, /* The debug information has code of it, inlined or not. */
} FunctionPresence;

typedef struct {
	GHashTable *tail_callees; /* The names that it may reach by such jumps alone. */
	bool jumps_anywhere;      /* One of them goes through a pointer. */
	GHashTable *containers;   /* The names of the functions, as compiled, that have its code. */
} FunctionFacts;

void function_facts_init(FunctionFacts *facts);
void function_facts_deinit(FunctionFacts *facts);

/*
 * Whether @typed is the function's name or signature, perhaps without its outer scopes or its
 * template arguments. Either of those may be NULL.
 */
bool function_name_matches(const char *typed, const char *function, const char *signature);

/* Adds to @facts. */
FunctionPresence function_search(Binary *binary, const char *typed, FunctionFacts *facts);

/* Offers every function of the binary to @near. */
void function_search_suggest(Binary *binary, Suggestions *suggestions);
