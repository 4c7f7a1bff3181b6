/* Asking LTTng's session daemon for things, without being at its mercy. */
#pragma once

#include "session/plan.h"

/* A daemon that is stuck never answers, and liblttng-ctl would wait for ever. */
#define DAEMON_STEP_LIMIT_S 5
#define DAEMON_SNAPSHOT_LIMIT_S 30

/* A process that found no daemon is woken when one starts, but may also look only every 5 s. */
#define DAEMON_REGISTRATION_LIMIT_S 8

#define DAEMON_POLL_US 2000

/* Returns an LTTng error code, negated, or else 0 or more. */
typedef int DaemonStep(const Plan *plan);

/* Runs the step on a copy of the plan. Returns its result, or -LTTNG_ERR_NR after @limit_s. */
int daemon_ask_within(int limit_s, DaemonStep *step, const Plan *plan);
#define daemon_ask(step, plan) daemon_ask_within(DAEMON_STEP_LIMIT_S, step, plan)

const char *daemon_explain(int result);

/* Starts one if none is running, with its resource limits raised as far as they go. */
bool daemon_ensure(GError **error);

/*
 * That daemon is left running, unless it had to keep tight hard limits and has no session. Then
 * this ends it, so that it does not make every later recording fail.
 */
void daemon_release(void);

/* Takes an environment, and returns it changed so that liblttng-ust finds that same daemon. */
GStrv daemon_direct_to(GStrv environment);
