/*
 * Decides which ledger a lock belongs to. One in a variable has its own. The others share one with
 * all that the same stack initialized, so that a million short-lived locks take the memory of one,
 * and a few bytes each. Of the locks that no call initialized, the first few that a stack meets
 * have a ledger each, and the rest share one. lock-groups.h decides which ledgers share a row.
 */
#pragma once

#include "analysis/waits/lock-stats.h"

typedef struct LockIndex LockIndex;

LockIndex *lock_index_new(void);
void lock_index_free(LockIndex *index);

/* @seen and @site say how the lock came to be noticed now, in case it is new. */
LockStats *lock_index_find(LockIndex *index, const struct lock_identity *lock, OriginKind seen,
			   uint32_t site);

/* The same choice of name, for a lock that need not have accounts. */
LockOrigin lock_index_origin(const LockIndex *index, const struct lock_identity *lock,
			     OriginKind seen, uint32_t site);

/* In the order in which they were opened. */
const GPtrArray *lock_index_all(const LockIndex *index);
