/*
 * Decides what the collector does about a deadlock, a crash or a long wait. It reports a deadlock
 * to the user, and makes a flight recorder write a snapshot for each of the three.
 */
#pragma once

#include "collector/piece-writer.h"

typedef struct {
	const Plan *plan;
	const char *weft; /* The path of the weft command. */
	ProcessTable *processes;
	PieceWriter *piece_writer;
	Stalls *stalls;

	uint64_t next_deadlock_check;
	uint64_t next_crash_snapshot;
	/* Each snapshot of a wait moves this time forward, which limits their rate. */
	uint64_t wait_budget_used_until;
	bool skipped_wait;
	bool crashed;
} Triggers;

/* Notes the end of a process that `weft record` watches. @number is its fatal signal, or 0. */
void triggers_note_exit(Triggers *triggers, int number);

/* Call this after each pass, and once more with @last set when the recording ends. */
void triggers_check(Triggers *triggers, bool last);
