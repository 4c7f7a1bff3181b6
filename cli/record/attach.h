/* Recording processes that are running already. They have the drop-in, so a session is enough. */
#pragma once

#include "cli/record/plan.h"
#include "weft/settings.h"

/* The events that choose a drop-in's modes. Of those that are enabled, the first wins. */
#define LOCK_SWITCHES "weft:locks_contended", "weft:locks_all", "weft:lock_wait"
#define HEAP_SWITCHES "weft:heap_auto", "weft:heap_sample", "weft:heap_exact"
#define CALL_SWITCHES "weft:calls_profile", "weft:calls_tick", "weft:calls_trace"

typedef struct Targets Targets;

/*
 * Each of @lists has pids between commas or spaces. Sets the plan's processes, and the events that
 * select the modes. Fails, and says how to prepare it, for a process that has no drop-in.
 */
Targets *targets_find(char **lists, const struct settings *settings, Plan *plan, GError **error);

/* Fails unless they all reach our session daemon, which must be running. */
bool targets_await(const Plan *plan, GError **error);

/*
 * Returns after @duration_ns if that is not 0, on an interrupt, or when all have ended. The result
 * is the signal that one of them died of, or 0.
 */
int targets_watch(const Targets *targets, uint64_t duration_ns);

void targets_free(Targets *targets);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Targets, targets_free)
