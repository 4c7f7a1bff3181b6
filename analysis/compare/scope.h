/*
 * Decides whether a stack lies under the function of `weft check --under`.
 *
 * A stack that does not show the function may still lie under it. The stack may be truncated or
 * lack names, and the function may have made a tail call, or share its code with another.
 */
#pragma once

#include <string.h>

#include "analysis/compare/uncertainty.h"
#include "analysis/symbols/function-search.h"

typedef struct {
	const Profile *profile;
	const char *function;
	char *not_found; /* Says why the function was not found. NULL if it was. */
	Binary *binary;  /* The first binary that has the function. */
	FunctionFacts facts;
	GHashTable *symbol_only; /* Binaries in which a frame without a line may be the function. */
	GHashTable *relations;   /* The Relation of each set from stacks_call_addresses(). */
	GStringChunk *strings;
} Scope;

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

/* Looks for the function in the trace's binaries, and in @libraries, which may be NULL. */
Scope *scope_new(const Profile *profile, const char *function, char **libraries, GError **error);
void scope_free(Scope *scope);

Relation scope_classify(Scope *scope, const Stack *stack, const Metric *metric);
const char *scope_explain(const Scope *scope, Relation relation);

/* Returns a remark for a limit that passes if no stack at all shows the function, or else NULL. */
char *scope_remark(const Scope *scope);

/* Whether the function hooks saw the function being called. */
bool scope_is_in_calls(const Scope *scope);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, scope_free)

/* The rest is shared between scope.c and tail-calls.c. */

Relation tail_calls_classify(Scope *scope, const Stack *stack, const Metric *metric);
bool scope_matches_place(const Scope *scope, const CodePlace *place);

/* Whether a symbol at @address is the function, or with @or_container one that has it inlined. */
bool scope_matches_symbol(const Scope *scope, Binary *binary, uint64_t address, bool or_container);

static inline bool frame_is_in_loader(const Frame *frame)
{
	return frame->module && strstr(frame->module, "/ld-linux");
}
