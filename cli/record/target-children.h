/*
 * Keeps the descendants of the processes that -p names in the session. LTTng takes processes by
 * pid and does not follow a fork, so each new one is added as soon as it is noticed. Its parent
 * records that it was started, which lets the report say what was missed of it.
 */
#pragma once

#include <sys/types.h>

#include "session/plan.h"

typedef struct Children Children;

/* Finds those that the @parents, an array of pid_t, have now, and adds them to the plan's pids. */
Children *children_find(const GArray *parents, Plan *plan);

/*
 * For one of the plan's pids that the session daemon does not know. If that is a child which has
 * ended, or if @give_up is set, takes it out of the plan and returns true.
 */
bool children_drop(Children *children, Plan *plan, pid_t own_pid, bool give_up);

/*
 * Brings the plan and its session up to date. Returns the signal that one of them has crashed
 * with since the last call, or 0.
 */
int children_follow(Children *children, Plan *plan);

/* Adds their pids to an array of pid_t. */
void children_list(const Children *children, GArray *pids);

/* Fails, and names them, if some that were running at the start cannot be recorded. */
bool children_check(Children *children, GError **error);

void children_free(Children *children);
