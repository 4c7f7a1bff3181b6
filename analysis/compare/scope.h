/*
 * Tells whether a stack lies under a function. That the function is not in the stack is not
 * enough: the stack may be cut short, or lack names, or the function may have left by a tail call,
 * or share its code with another.
 */
#pragma once

#include "analysis/compare/uncertainty.h"

typedef struct Scope Scope;

typedef enum {
	SIGHT_OUTSIDE,
	SIGHT_UNDER,
	SIGHT_JUMPED, /* Under it, although it has no frame. */
	/* With these there is no telling. */
	SIGHT_TRUNCATED,
	SIGHT_UNNAMED,
	SIGHT_TAIL_CALL,
	SIGHT_FOLDED,
	SIGHT_BARE,
	SIGHTS
} Sight;

/* Looks for the function in the trace's binaries, and in @libraries, which may be NULL. */
Scope *scope_new(const Profile *profile, const char *function, char **libraries, GError **error);
void scope_free(Scope *scope);

const char *scope_function(const Scope *scope);

/* NULL if the function exists; else a sentence, for the name may be mistyped. */
const char *scope_trouble(const Scope *scope);

/* For a limit that is kept: a sentence if no stack at all shows the function, else NULL. */
char *scope_remark(const Scope *scope);

/* Why there is no telling with such a stack. NULL if there is. */
const char *scope_doubt(const Scope *scope, Sight sight);

Sight scope_place(Scope *scope, const Stack *stack, const Metric *metric);

/* Whether the function hooks saw it being called. */
bool scope_is_in_calls(const Scope *scope);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, scope_free)
