/*
 * The targets are the running processes that -p names. Either all of them have the drop-in, or none
 * has and weft attaches to them; see attachment.h. Those with the drop-in drain themselves, so
 * recording them takes only an LTTng session that selects them and their descendants.
 *
 * LTTng selects processes by pid and does not follow a fork, so each new descendant is added as
 * soon as it is noticed. Its parent records the fork, which lets the report say how much of the
 * child was missed.
 */
#pragma once

#include "session/plan.h"
#include "weft/settings.h"

/* These events select a drop-in's modes. In each list, the first that is enabled wins. */
#define LOCK_MODE_EVENTS "weft:locks_contended", "weft:locks_all", "weft:lock_wait"
#define HEAP_MODE_EVENTS "weft:heap_auto", "weft:heap_sample", "weft:heap_exact"
#define CALL_MODE_EVENTS "weft:calls_profile", "weft:calls_tick", "weft:calls_trace"

typedef struct Targets Targets;

/*
 * Each of @lists has pids, separated by commas or spaces. If they have the drop-in, this adds them
 * and their descendants to the plan, and excludes the events of unwanted modes. Otherwise the plan
 * stays as it is, and only targets_list() and targets_watch() may be used.
 */
Targets *targets_find(char **lists, const struct settings *settings, Plan *plan, GError **error);

bool targets_have_dropin(const Targets *targets);

/*
 * Waits for the targets to register with the session daemon, which must be running, and fails if
 * one does not. A descendant that does not register is only left out of the plan.
 */
bool targets_await_registration(Targets *targets, Plan *plan, GError **error);

/* Fails, and names them, if any descendants were left out. It reports each only once. */
bool targets_check_left_out(Targets *targets, GError **error);

/*
 * Adds new descendants to the plan and its session. Returns the signal that one of them has crashed
 * with since the last call, or 0.
 */
int targets_follow(Targets *targets, Plan *plan);

/* Returns the pids of the targets and of their descendants, as an array of pid_t. */
GArray *targets_list(const Targets *targets);

/* Returns whether to go on watching. */
typedef bool TargetsTick(void *data);

/*
 * Waits until all targets have ended, weft is interrupted, or @duration_ns has passed unless that
 * is 0. Returns the signal that killed a target, or 0.
 *
 * Meanwhile it calls @tick, unless that is NULL, as often as descendants should be looked for.
 */
int targets_watch(const Targets *targets, uint64_t duration_ns, TargetsTick *tick, void *data);

void targets_free(Targets *targets);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Targets, targets_free)
