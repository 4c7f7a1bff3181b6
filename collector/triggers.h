/*
 * What the collector does about a deadlock, a crash or a long wait: it tells the user of the first,
 * and has a flight recorder write a snapshot of each.
 */
#pragma once

#include "collector/piece-writer.h"

typedef struct {
	const Plan *plan;
	const char *weft; /* The command. */
	ProcessTable *roster;
	PieceWriter *keeper;
	Stalls *stalls;

	uint64_t next_search;
	uint64_t next_crash_snapshot;
	uint64_t wait_snapshots_spent; /* The time by which those so far would all have been due. */
	bool skipped_wait;
	bool crashed;
} Triggers;

/* For a process that the roster does not speak for. @number is the signal that ended it, or 0. */
void triggers_note_exit(Triggers *alarms, int number);

/* To be called after each pass, and a @last time. */
void triggers_check(Triggers *alarms, bool last);
