/* The collector as `weft record` sees it. See cli/collector/protocol.h. */
#pragma once

#include "cli/record/plan.h"

typedef struct Collector Collector;

/* Returns once the session is recording. @plan must outlast the collector. */
Collector *collector_start(const Plan *plan, GError **error);

/* The value for HANDOVER_VARIABLE. */
const char *collector_handover(const Collector *collector);

/*
 * For when the program has ended, of @fatal_signal if that is not 0. Waits for its descendants too,
 * until @interrupts, a descriptor, becomes readable; with -1 it only gives them a moment. Sets the
 * number of images recorded.
 */
bool collector_finish(Collector *collector, int fatal_signal, int interrupts, unsigned *images,
		      GError **error);

/* Whatever has happened, neither the collector nor the session is left behind. */
void collector_free(Collector *collector);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)
