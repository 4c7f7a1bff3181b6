/* Counts what a trace lacks while it is read, and puts that into words at the end. */
#pragma once

#include "analysis/profile/examples.h"
#include "analysis/profile/profile.h"

/* All zeroes is none. */
typedef struct {
	uint64_t lost[LOSS_CAUSES + 1]; /* The last is for causes newer than this program. */
	uint64_t discarded;
	bool discarded_uncounted;
	uint64_t missing; /* By their sequence numbers. */
	uint64_t late;
	char *damage;
	bool has_epoch;
	bool recording_failed;
	/* See piece.h for these two. */
	bool cut_on_purpose;
	uint64_t renewed;
	Examples without_epoch;
	Examples ended_early; /* The same, and their drain has emitted nothing at all. */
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

/* Adds the notes, and also those on what the profile's stacks lack. Empties @gaps. */
void gaps_describe(Gaps *gaps, Profile *profile);
