/* The collector as `weft record` sees it. See cli/collector/protocol.h. */
#pragma once

#include "analysis/error.h"

typedef struct Collector Collector;

/* Returns once the session is recording into @folder. */
Collector *collector_start(const char *folder, GError **error);

/* The value for HANDOVER_VARIABLE. */
const char *collector_handover(const Collector *collector);

/*
 * For when the program has ended. Waits for its descendants too, until @interrupts, a descriptor,
 * becomes readable; with -1 it only gives them a moment. Sets the number of images recorded.
 */
bool collector_finish(Collector *collector, int interrupts, unsigned *images, GError **error);

/* Whatever has happened, neither the collector nor the session is left behind. */
void collector_free(Collector *collector);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)
