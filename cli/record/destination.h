/* The flags that say where the events go, and for how long they are kept. */
#pragma once

#include "session/plan.h"

/* Ends with an empty entry. What the parser finds goes to destination_plan(). */
extern const GOptionEntry destination_options[];

#define FLIGHT_SIZE_DEFAULT "8MiB"

/* Fills in all but the folder and the processes. *@folder is its name, or NULL if there is none. */
bool destination_plan(Plan *plan, const char **folder, GError **error);
