/* The collector as `weft record` sees it. See session/protocol.h. */
#pragma once

#include "cli/record/child.h"
#include "session/plan.h"

typedef struct Collector Collector;

/* Returns once the session is recording. @plan must outlast the collector. */
Collector *collector_start(const Plan *plan, GError **error);

/* The value for HANDOVER_VARIABLE. */
const char *collector_handover(const Collector *collector);

/* A descriptor that becomes readable if the collector ends the recording by itself, or dies. */
int collector_descriptor(const Collector *collector);

/* A drop-in process has died of the signal, and the recording goes on. */
void collector_note_target_killed(const Collector *collector, int fatal_signal);

/* What a collector has to say about a recording that it has finished. */
struct outcome {
	unsigned images;
	bool died;  /* It has had no last word. */
	char *gaps; /* What the trace itself says that it lacks, or NULL. */
};

/*
 * For when the program has ended, of @fatal_signal if that is not 0. Waits for its descendants too,
 * and passes @child's signals on to them; with NULL it only gives them a moment.
 */
bool collector_finish(Collector *collector, int fatal_signal, struct child *child,
		      struct outcome *outcome, GError **error);

/* Whatever has happened, neither the collector nor the session is left behind. */
void collector_free(Collector *collector);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)
