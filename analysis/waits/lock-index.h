/*
 * Decides which ledger a lock belongs to. One in a variable has its own. The others share one with
 * all that the same stack initialized, so that a million short-lived locks take the memory of one,
 * and a few bytes each. Of the locks that no call initialized, the first few that a stack meets
 * have a ledger each, and the rest share one. lock-groups.h decides which ledgers share a row.
 */
#pragma once

#include "analysis/waits/lock-stats.h"

typedef struct Ledgers Ledgers;

Ledgers *ledgers_new(void);
void ledgers_free(Ledgers *ledgers);

/* @seen and @site say how the lock came to be noticed now, in case it is new. */
Ledger *ledgers_find(Ledgers *ledgers, const struct lock_identity *lock, Born seen, uint32_t site);

/* NULL if the lock has not been seen. */
Ledger *ledgers_look_up(const Ledgers *ledgers, const struct lock_identity *lock);

/* The same choice of name, for a lock that need not have accounts. */
LockOrigin ledgers_origin(const Ledgers *ledgers, const struct lock_identity *lock, Born seen,
			  uint32_t site);

/* In the order in which they were opened. */
const GPtrArray *ledgers_all(const Ledgers *ledgers);
