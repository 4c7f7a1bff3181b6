/* Recording processes that are running already. They have the drop-in, so a session is enough. */
#pragma once

#include "session/plan.h"
#include "weft/settings.h"

/* The events that choose a drop-in's modes. Of those that are enabled, the first wins. */
#define LOCK_MODE_EVENTS "weft:locks_contended", "weft:locks_all", "weft:lock_wait"
#define HEAP_MODE_EVENTS "weft:heap_auto", "weft:heap_sample", "weft:heap_exact"
#define CALL_MODE_EVENTS "weft:calls_profile", "weft:calls_tick", "weft:calls_trace"

typedef struct Targets Targets;

/*
 * Each of @lists has pids between commas or spaces. Sets the plan's processes, which are those
 * and their descendants, and the events that select the modes. Fails, and says how to prepare it,
 * for a process that has no drop-in.
 */
Targets *targets_find(char **lists, const struct settings *settings, Plan *plan, GError **error);

/*
 * Fails unless the named processes reach our session daemon, which must be running. Descendants
 * that do not are taken out of the plan.
 */
bool targets_await_registration(Targets *targets, Plan *plan, GError **error);

/* Fails, and names them, if that happened to any. It does so once. */
bool targets_check_left_out(Targets *targets, GError **error);

/*
 * Adds new descendants to the plan and its session. Returns the signal that one of them has crashed
 * with since the last call, or 0.
 */
int targets_follow(Targets *targets, Plan *plan);

/* The pids of the named processes and of their descendants, as pid_t. */
GArray *targets_list(const Targets *targets);

/* Returns whether to go on watching. */
typedef bool TargetsTick(void *data);

/*
 * Returns after @duration_ns if that is not 0, on an interrupt, or when the named processes have
 * ended. The result is the signal that one of them died of, or 0. Meanwhile it calls @tick, if that
 * is not NULL, as often as descendants should be followed.
 */
int targets_watch(const Targets *targets, uint64_t duration_ns, TargetsTick *tick, void *data);

void targets_free(Targets *targets);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Targets, targets_free)
