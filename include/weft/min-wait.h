/* What the drain and the analysis both need to know about --min-wait. */
#pragma once

#include "weft/clock.h"
#include "weft/record.h"

/* The limit that weft suggests when short waits make a trace grow fast. */
#define MIN_WAIT_SUGGESTED_US 100

/* A thread seldom sleeps in a shorter hold. Longer ones are never summed, whatever the limit is. */
#define BRIEF_HOLD_NS (100 * NS_PER_US)

/* Whether --min-wait applies. The other waits are rare, or involve other processes. */
static inline bool lock_can_be_summed(const struct lock_identity *lock)
{
	return !(lock->flags & LOCK_SHARED) && lock->kind != LOCK_JOIN && lock->kind != LOCK_ONCE &&
	       lock->kind != LOCK_FILE;
}
