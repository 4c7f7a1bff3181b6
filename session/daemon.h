/*
 * Starts LTTng's session daemon and makes calls to it. liblttng-ctl would wait for ever for a
 * daemon that is stuck, so each call runs on a thread of its own, with a timeout.
 */
#pragma once

#include "session/plan.h"

#define DAEMON_CALL_TIMEOUT_S 5
#define DAEMON_SNAPSHOT_TIMEOUT_S 30

/* A process that found no daemon is woken when one starts. Failing that, it retries every 5 s. */
#define DAEMON_REGISTRATION_TIMEOUT_S 8

#define DAEMON_POLL_US 2000

/* Calls liblttng-ctl. Returns a negated LTTng error code, or else 0 or more. */
typedef int DaemonCall(const Plan *plan);

/* Runs @call on a copy of the plan. Returns its result, or -LTTNG_ERR_NR after @timeout_s. */
int daemon_call_within(int timeout_s, DaemonCall *call, const Plan *plan);
#define daemon_call(call, plan) daemon_call_within(DAEMON_CALL_TIMEOUT_S, call, plan)

const char *daemon_strerror(int result);

/* Starts a daemon if none is running, with its resource limits raised as far as they go. */
bool daemon_ensure(GError **error);

/*
 * A daemon that weft has started is normally left running. This ends it if it had to keep tight
 * hard limits and has no session, because it could make every later recording fail.
 */
void daemon_release(void);

/* Takes over @environment, and returns it changed so that liblttng-ust finds the same daemon. */
GStrv daemon_set_app_path(GStrv environment);
