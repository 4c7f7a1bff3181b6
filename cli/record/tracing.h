/* The options that name functions to patch: --trace, --no-trace and --snapshot-on-call. */
#pragma once

#include "session/plan.h"

/* The option parser fills these in. Each is NULL if its option was not given. */
extern struct tracing_options {
	char **traced;
	char **excluded;
	char **watched;
} tracing_options;

/* Adds the planner's options to @plan, which must have its destination already. */
bool tracing_plan(Plan *plan, GError **error);
