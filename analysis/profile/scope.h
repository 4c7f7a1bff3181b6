/*
 * Decides whether a stack lies under a function that the user named, as with --under.
 *
 * A stack that does not show the function may still lie under it. The stack may be truncated or
 * lack names, and the function may have made a tail call, or share its code with another.
 */
#pragma once

#include <string.h>

#include "analysis/profile/metric.h"
#include "analysis/symbols/function-search.h"

struct Scope {
	const Profile *profile;
	const char *function;
	/* The name is a span's. The subjects have then counted only what lies under it. */
	bool is_span;
	char *not_found; /* Says why the function was not found. NULL if it was. */
	bool is_absent;  /* It was not found although every binary could be read. */
	Binary *binary;  /* The first binary that has the function. */
	FunctionFacts facts;
	GHashTable *symbol_only; /* Binaries in which a frame without a line may be the function. */
	GHashTable *relations;   /* The Relation of each set from stacks_call_addresses(). */
	GHashTable *stacks;      /* The Relation of each stack that scope_relate() was given. */
	GStringChunk *strings;
};

/* How a stack relates to the function. */
typedef enum {
	RELATION_OUTSIDE,
	RELATION_UNDER,
	RELATION_JUMPED, /* It is under the function, which left by a tail call. */
	/* From here on it is uncertain, and scope_explain() says why. */
	RELATION_TRUNCATED,
	RELATION_UNNAMED,
	RELATION_TAIL_CALL,
	RELATION_FOLDED,
	RELATION_UNQUALIFIED,
	RELATIONS
} Relation;

/*
 * Looks for the selection's functions in the trace's binaries and its libraries, and stores their
 * scopes in the profile. A function that is not found is no error here.
 */
bool scopes_look_up(Profile *profile, GError **error);
void scope_free(Scope *scope);

/* Names an option whose function was not found and says why, or returns NULL. */
char *scopes_describe_missing(const Profile *profile, bool with_under);

static inline bool relation_is_under(Relation relation)
{
	return relation == RELATION_UNDER || relation == RELATION_JUMPED;
}

Relation scope_classify(Scope *scope, const Stack *stack, StackSource source);

/* Does the same for an interned stack, and remembers the answer. */
Relation scope_relate(Scope *scope, const Stack *stack, StackSource source);

/* Whether one of the stack's frames is the function. */
bool scope_is_in_stack(const Scope *scope, const Stack *stack);

const char *scope_explain(const Scope *scope, Relation relation);

/* The rest is shared between scope.c and tail-calls.c. */

Relation tail_calls_classify(Scope *scope, const Stack *stack, StackSource source);
bool scope_matches_place(const Scope *scope, const CodePlace *place);

/* Whether a symbol at @address is the function, or with @or_container one that has it inlined. */
bool scope_matches_symbol(const Scope *scope, Binary *binary, uint64_t address, bool or_container);

static inline bool frame_is_in_loader(const Frame *frame)
{
	return frame->module && strstr(frame->module, "/ld-linux");
}
