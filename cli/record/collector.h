/* Starts weft-collector and talks to it, with the messages of session/protocol.h. */
#pragma once

#include "cli/record/child.h"
#include "session/plan.h"
#include "session/protocol.h"

typedef struct {
	const Plan *plan;
	GPid pid;
	int channel; /* It becomes readable if the collector dies, or ends the recording itself. */
	char *handover; /* The value for HANDOVER_VARIABLE. */

	bool never_waits; /* The recording ends at once, and its processes go on. */

	/* collector_finish() sets the rest. */
	bool finished; /* The collector has sent its result, so it has dealt with the session. */
	unsigned images;
	char *gaps;      /* The gaps that the trace itself reports, or NULL. */
	char *unmatched; /* What is wrong with the patterns of --trace, or NULL. */
} Collector;

/* Returns once the session is recording. The caller frees the three strings in the end. */
bool collector_start(Collector *collector, const Plan *plan, GError **error);

/* Sends MESSAGE_LISTEN or MESSAGE_WATCH, and waits for the reply. */
bool collector_ask(Collector *collector, enum message_kind request, pid_t pid, GError **error);

/*
 * Ends the recording. @fatal_signal is the signal that killed the program, or 0.
 *
 * It waits for the program's descendants, and meanwhile forwards to them the signals that weft
 * receives. If @child is NULL, the descendants get only a moment to end.
 */
bool collector_finish(Collector *collector, int fatal_signal, struct child *child, GError **error);

/* Leaves neither the collector nor the session behind. It is safe to call in any state. */
void collector_stop(Collector *collector);
