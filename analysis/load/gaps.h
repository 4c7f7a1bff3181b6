/* Counts what a trace lacks while it is being read, and turns that into notes at the end. */
#pragma once

#include "analysis/load/outages.h"

/* A zeroed struct means that nothing is missing. */
typedef struct {
	/* The last entry is for causes that are newer than this program. */
	uint64_t lost[LOSS_CAUSES + 1];
	uint64_t discarded;
	bool discarded_uncounted;
	uint64_t missing; /* Events whose sequence numbers were skipped. */
	uint64_t late;
	char *damage;
	bool has_epoch;
	bool recording_failed;
	/* The trace is a piece. trace/piece.h explains this member and the next. */
	bool is_piece;
	uint64_t renewed;
	/* Images count from their first epoch, as in a piece. A ring on a relay needs that too. */
	bool starts_at_epoch;
	Outages outages;
	Examples without_epoch;
	/* They have no epoch either, and their drain emitted nothing at all. */
	Examples ended_early;
	Examples unseen_forks;
	Examples start_missed;
	Examples joined_late;
	Examples before_epoch;
	Examples paused;
	Examples cut_short;
	Examples without_end;
	Examples detached;
	Examples untraced;
} Gaps;

/* Adds the notes, including those on what the profile's stacks lack. It empties @gaps. */
void gaps_describe(Gaps *gaps, Profile *profile);

/* Adds those last notes. It is in symbol-gaps.c. */
void symbol_gaps_describe(Profile *profile);

/* Adds the notes on stacks that lack the functions of a script. */
void script_gaps_describe(Profile *profile);
