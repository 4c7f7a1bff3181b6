/* Asking LTTng's session daemon for things, without being at its mercy. */
#pragma once

#include "session/plan.h"

/* A daemon that is stuck never answers, and liblttng-ctl would wait for ever. */
#define DAEMON_CALL_TIMEOUT_S 5
#define DAEMON_SNAPSHOT_TIMEOUT_S 30

/* A process that found no daemon is woken when one starts, but may also look only every 5 s. */
#define DAEMON_REGISTRATION_TIMEOUT_S 8

#define DAEMON_POLL_US 2000

/* Returns an LTTng error code, negated, or else 0 or more. */
typedef int DaemonCall(const Plan *plan);

/* Runs the step on a copy of the plan. Returns its result, or -LTTNG_ERR_NR after @limit_s. */
int daemon_call_within(int limit_s, DaemonCall *step, const Plan *plan);
#define daemon_call(step, plan) daemon_call_within(DAEMON_CALL_TIMEOUT_S, step, plan)

const char *daemon_strerror(int result);

/* Starts one if none is running, with its resource limits raised as far as they go. */
bool daemon_ensure(GError **error);

/*
 * That daemon is left running, unless it had to keep tight hard limits and has no session. Then
 * this ends it, so that it does not make every later recording fail.
 */
void daemon_release(void);

/* Takes an environment, and returns it changed so that liblttng-ust finds that same daemon. */
GStrv daemon_set_app_path(GStrv environment);
