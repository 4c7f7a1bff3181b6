/* The options that say where a recording's events go, and how long they are kept. */
#pragma once

#include "session/plan.h"

/* This ends with an empty entry. The parsed values are kept for destination_plan(). */
extern const GOptionEntry destination_options[];

#define FLIGHT_SIZE_DEFAULT "8MiB"

/*
 * Fills in the plan, except for its folder and its processes. Sets *@folder to the folder's name as
 * it was given, or to NULL if the recording has none.
 */
bool destination_plan(Plan *plan, const char **folder, GError **error);
