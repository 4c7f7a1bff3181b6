/*
 * What is known of a lock beyond its address: where it was initialized, whether it is still the
 * same lock, and what other processes call it. The locks that follow one another at an address
 * have different numbers, called lives; lock-stamp.h says how a new one is noticed.
 *
 * The table is a cache. A lock that has dropped out of it is named by where it is first contended.
 * A forked child inherits it, as it does the locks.
 */
#pragma once

#include "runtime/core/process.h"

/* These three are cheap, and need no guard. */

/* A new lock lies at @address. */
WEFT_SHARED void weft_lock_born(const void *address, enum lock_kind kind, uintptr_t caller);
WEFT_SHARED void weft_lock_destroyed(const void *address);

/* For a private lock on which the program is making a call. Stamps it if need be. */
WEFT_SHARED uint32_t weft_lock_life(uintptr_t address, enum lock_kind kind);

/* The rest is called with the guard held. */

/*
 * Sets the life, and clears LOCK_SHARED for a lock that turns out to lie in private memory. Unless
 * the lock has that flag, the program must be making a call on it.
 */
void lock_table_find_generation(struct arena_thread *slot, struct lock_identity *lock);

/* Sets the module and the birth of a lock whose life is known. This does not touch the lock. */
void lock_table_describe(struct lock_identity *lock);

/* The stack that initialized a lock whose life is known, or STACK_ID_NONE. */
uint32_t lock_table_init_site(const struct lock_identity *lock);

/*
 * Sets the life of a hold that has none. This does not touch the lock either, because a program
 * may free a lock without unlocking it.
 */
void lock_table_find_hold_generation(struct arena_thread *slot, struct arena_hold *hold);

/* All that is known of the lock of a hold that has its life. */
struct lock_identity lock_table_describe_hold(struct arena_thread *slot,
					      const struct arena_hold *hold);
