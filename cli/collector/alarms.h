/*
 * What the collector does about a deadlock, a crash or a long wait: it tells the user of the first,
 * and has a flight recorder write a snapshot of each.
 */
#pragma once

#include "cli/collector/keeper.h"

typedef struct {
	const Plan *plan;
	const char *weft; /* The command. */
	Roster *roster;
	Keeper *keeper;

	uint64_t next_search;
	uint64_t last_snapshot;
	uint64_t long_waits_shown; /* Those that began until this time. */
	bool crashed;
} Alarms;

/* For the program itself. @number is the signal that ended it, or 0. */
void alarms_note_death(Alarms *alarms, int number);

/* To be called after each pass, and a @last time. */
void alarms_check(Alarms *alarms, bool last);
