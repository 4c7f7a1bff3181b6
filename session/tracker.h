/*
 * Edits LTTng's list of the processes that a session takes events from. Run these functions through
 * daemon_call().
 */
#pragma once

#include "session/plan.h"

/* Limits the session to the plan's pids, or to the calling process if the plan has none. */
int tracker_start(const Plan *plan);

/* Makes later calls of tracker_start() add the processes that the session has now. */
int tracker_remember(const Plan *plan);

/* These add or remove all of the plan's pids. */
int tracker_add(const Plan *plan);
int tracker_remove(const Plan *plan);
