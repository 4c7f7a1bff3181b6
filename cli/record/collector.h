/* Starts weft-collector and talks to it, with the messages of session/protocol.h. */
#pragma once

#include "cli/record/child.h"
#include "session/plan.h"

typedef struct Collector Collector;

/* Returns once the session is recording. @plan must outlast the collector. */
Collector *collector_start(const Plan *plan, GError **error);

/* Returns the value for HANDOVER_VARIABLE. */
const char *collector_handover(const Collector *collector);

/*
 * Returns a descriptor that becomes readable if the collector dies, or ends the recording itself.
 */
int collector_descriptor(const Collector *collector);

/* Reports that a signal has killed a drop-in process. The recording goes on. */
void collector_note_target_killed(const Collector *collector, int fatal_signal);

/* The collector's account of a recording that has ended. */
struct outcome {
	unsigned images;
	bool died;  /* The collector died or hung before it sent its result. */
	char *gaps; /* The gaps that the trace itself reports, or NULL. */
};

/*
 * Ends the recording. @fatal_signal is the signal that killed the program, or 0.
 *
 * It waits for the program's descendants, and meanwhile forwards to them the signals that weft
 * receives. If @child is NULL, the descendants get only a moment to end.
 */
bool collector_finish(Collector *collector, int fatal_signal, struct child *child,
		      struct outcome *outcome, GError **error);

/* Leaves neither the collector nor the session behind, whatever has happened. */
void collector_free(Collector *collector);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)
