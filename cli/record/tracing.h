/* The options that name functions: --trace, --include, --alloc-fn and those that go with them. */
#pragma once

#include "session/plan.h"
#include "weft/settings.h"

/* The option parser fills these in. Each is NULL if its option was not given. */
extern struct tracing_options {
	char **traced;
	char **untraced;
	char **included;
	char **excluded;
	char **watched;
	char **allocating;
	char **freeing;
} tracing_options;

/* Adds the planner's options to @plan, which must have its destination already. */
bool tracing_plan(Plan *plan, const struct settings *settings, GError **error);
