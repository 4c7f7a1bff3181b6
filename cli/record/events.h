/* The option --events, which records the application's own LTTng events beside weft's. */
#pragma once

#include "session/plan.h"

/* Sets the plan's events from the values of --events, which may be NULL. Call it after the rest. */
bool events_plan(Plan *plan, char **values, GError **error);
