/* Tells the user, once, if a trace with no limit on its size grows fast, and what would help. */
#pragma once

#include "probes/drain/drain.h"
#include "session/plan.h"

/*
 * Call this after each pass, with the totals so far. @written is what is known to have reached the
 * disk, which includes the events that no drain of the collector's has emitted.
 */
void growth_monitor_check(const Plan *plan, const uint64_t emitted[GROWTH_CAUSES],
			  uint64_t written);

/* Repeats the notice at the end, if the program's own output may have buried it since. */
void growth_monitor_finish(void);
