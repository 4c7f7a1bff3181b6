/* Says what the bytes that the drain has emitted were for, in terms of what the user can change. */
#include <sys/param.h>

#include "probes/drain/drain-state.h"

static enum growth_cause cause_of(const struct drain *drain, enum subject subject)
{
	switch (subject) {
	case SUBJECT_LOCKS:
		return GROWTH_OTHER_WAITS;
	case SUBJECT_HEAP:
		/* The default is exact only for a short while. */
		return drain->heap.mode == HEAP_EXACT ? GROWTH_EXACT_HEAP : GROWTH_SAMPLED_HEAP;
	case SUBJECT_CALLS:
		return drain->calls.mode == CALLS_TRACE ? GROWTH_CALL_TRACE : GROWTH_CALL_TALLIES;
	case SUBJECT_CPU:
		return GROWTH_CPU_SAMPLES;
	case SUBJECT_BLOCKING:
		return GROWTH_BLOCKING_CALLS;
	case SUBJECT_MEMORY:
		return GROWTH_MEMORY;
	default:
		return GROWTH_OTHER;
	}
}

void drain_take_growth(struct drain *drain, uint64_t bytes[GROWTH_CAUSES])
{
	struct drain_growth *growth = &drain->growth;
	uint64_t *locks = &growth->by_subject[SUBJECT_LOCKS];
	uint64_t tallies = CMM_LOAD_SHARED(drain->arena->all_locks) ? growth->lock_tallies : 0;
	uint64_t short_waits = MIN(growth->short_waits, *locks - tallies);
	uint64_t rest = drain->bytes_emitted - growth->taken - tallies - short_waits;

	bytes[GROWTH_ALL_LOCKS] += tallies;
	bytes[GROWTH_SHORT_WAITS] += short_waits;
	*locks -= tallies + short_waits;
	for (enum subject subject = 0; subject < SUBJECTS; subject++) {
		bytes[cause_of(drain, subject)] += growth->by_subject[subject];
		rest -= growth->by_subject[subject];
	}
	bytes[GROWTH_OTHER] += rest;
	*growth = (struct drain_growth){ .taken = drain->bytes_emitted };
}
