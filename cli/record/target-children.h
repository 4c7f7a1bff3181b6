/*
 * Keeps the descendants of the processes that -p names in the session. LTTng takes processes by
 * pid and does not follow a fork, so each new one is added as soon as it is noticed. Its parent
 * records that it was started, which lets the report say what was missed of it.
 */
#pragma once

#include <sys/types.h>

#include "session/plan.h"

typedef struct TargetChildren TargetChildren;

/* Finds those that the @parents, an array of pid_t, have now, and adds them to the plan's pids. */
TargetChildren *target_children_find(const GArray *parents, Plan *plan);

/*
 * For one of the plan's pids that the session daemon does not know. If that is a child which has
 * ended, or if @give_up is set, takes it out of the plan and returns true.
 */
bool target_children_drop(TargetChildren *children, Plan *plan, pid_t own_pid, bool give_up);

/*
 * Brings the plan and its session up to date. Returns the signal that one of them has crashed
 * with since the last call, or 0.
 */
int target_children_follow(TargetChildren *children, Plan *plan);

/* Adds their pids to an array of pid_t. */
void target_children_list(const TargetChildren *children, GArray *pids);

/* Fails, and names them, if some that were running at the start cannot be recorded. */
bool target_children_check(TargetChildren *children, GError **error);

void target_children_free(TargetChildren *children);
