/* LTTng's list of the processes from which a session takes events. These are DaemonSteps. */
#pragma once

#include "session/plan.h"

/* Limits the session to the plan's pids. If it has none, to the calling process. */
int tracker_start(const Plan *plan);

/* Each applies to the plan's pids. */
int tracker_add(const Plan *plan);
int tracker_remove(const Plan *plan);
