/*
 * Keeps the descendants of the processes that -p names in the session. LTTng selects processes by
 * pid and does not follow a fork, so each new one is added as soon as it is noticed. Its parent
 * records the fork, which lets the report say how much of the child was missed.
 */
#pragma once

#include <sys/types.h>

#include "session/plan.h"

typedef struct TargetChildren TargetChildren;

/*
 * Finds the current descendants of @parents, an array of pid_t, and adds them to the plan's pids.
 */
TargetChildren *target_children_find(const GArray *parents, Plan *plan);

/*
 * Call this for a pid of the plan that the session daemon does not know. If it is a descendant that
 * has ended or has no drop-in, this removes it from the plan and returns true. With @give_up, it
 * removes any descendant.
 */
bool target_children_drop(TargetChildren *children, Plan *plan, pid_t namespace_pid, bool give_up);

/*
 * Brings the plan and its session up to date. Returns the signal that a descendant has crashed with
 * since the last call, or 0.
 */
int target_children_follow(TargetChildren *children, Plan *plan);

/* Appends the descendants' pids to an array of pid_t. */
void target_children_list(const TargetChildren *children, GArray *pids);

/* Fails, and names them, if some descendants that were running at the start cannot be recorded. */
bool target_children_check(TargetChildren *children, GError **error);

void target_children_free(TargetChildren *children);
