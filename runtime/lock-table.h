/*
 * What is known of a lock beyond its address: where it was initialized, whether it is still the
 * same lock, and what other processes call it.
 *
 * The table is a cache. A lock that has dropped out of it is named by where it is first contended.
 * A forked child inherits it, as it does the locks.
 */
#pragma once

#include "runtime/process.h"

/* A new lock lies at @address. Cheap, and needs no guard. */
WEFT_SHARED void weft_lock_born(const void *address, uintptr_t caller);
WEFT_SHARED void weft_lock_destroyed(const void *address);

/* The rest is called with the guard held. */

/* Sets the life, and clears LOCK_SHARED for a lock that turns out to lie in private memory. */
void lock_table_find_life(struct arena_thread *slot, struct lock_identity *lock);

/* The same, and also the module and the birth. */
void lock_table_identify(struct arena_thread *slot, struct lock_identity *lock);

/* The return address of the call that initialized it, or 0. */
uintptr_t lock_table_birthplace(uintptr_t address);
