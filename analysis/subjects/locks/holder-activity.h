/*
 * What each holder was doing while others waited for its lock. A moment of a hold counts once for
 * each thread that was waiting, so the parts add up to the waiting that the holder caused.
 */
#pragma once

#include "analysis/activity/activity.h"
#include "analysis/subjects/locks/lock-profile.h"

typedef struct {
	/* It is NULL if it is unknown. For running, it needs CPU samples that fell inside holds. */
	const Stack *stack;
	const char *object; /* The file, peer or other lock of that wait or call, or NULL. */
	ThreadState state;
	enum lock_kind kind; /* The wait or call that it was in, or LOCK_KINDS if none. */
	uint64_t ns;
	bool is_sampled;
	bool is_summed; /* It is unexplained, mostly because --min-wait has left only sums. */
} HolderActivityRow;

typedef struct {
	uint64_t ns; /* The holder's blame, which the rows add up to. */
	uint64_t by_state[STATES];
	uint64_t by_group[WAIT_GROUPS]; /* The blocked time. */
	GPtrArray *rows;                /* Of HolderActivityRow, the largest first. */
} HolderActivity;

/* It has no report of its own, and adds a detail to each holder. */
extern const Subject holder_activity_subject;

/* Returns NULL if the trace does not say, as when it was recorded with --waits=off. */
const HolderActivity *holder_activity(const HolderRow *holder);

/* Returns words such as "running", "fsync of /var/db/log" or "waiting for mutex gate". */
char *holder_activity_describe(const HolderActivityRow *row);

extern const DetailKind holder_activity_detail;
