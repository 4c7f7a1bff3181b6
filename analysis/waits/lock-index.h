/*
 * Finds the LockStats that a lock belongs to. A lock in a variable has its own. Other locks share
 * one if the same stack initialized them, so that a million short-lived locks cost one LockStats
 * and a few bytes each. Of the locks that no call initialized, the first few that are seen at a
 * stack have one each, and the rest share one. lock-groups.h then decides which of them share a
 * row.
 */
#pragma once

#include "analysis/waits/lock-stats.h"

typedef struct LockIndex LockIndex;

LockIndex *lock_index_new(void);
void lock_index_free(LockIndex *index);

/* Adds the lock if it is new. @seen and @site say how and where it has been seen this time. */
LockStats *lock_index_find(LockIndex *index, const struct lock_identity *lock, OriginKind seen,
			   uint32_t site);

/* Returns the origin that the lock has or would get, without adding it. */
LockOrigin lock_index_origin(const LockIndex *index, const struct lock_identity *lock,
			     OriginKind seen, uint32_t site);

/* Returns every LockStats, in the order in which they were added. */
const GPtrArray *lock_index_all(const LockIndex *index);
