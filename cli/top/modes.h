/*
 * A drop-in process has one mode for all sessions, chosen by the events that any of them enables.
 * So that watching changes no recording, a view enables what the other sessions of its processes
 * do.
 */
#pragma once

#include "cli/record/plan.h"

/* Sessions that only watch have names that begin so. They do not follow each other. */
#define WATCHING_PREFIX "weft-top-"

/* The switches that no other session of the plan's processes has on; NULL if there is no other. */
GStrv modes_left_off(const Plan *plan);
