/*
 * Keeps what is known about a lock besides its address: its init site (the stack that initialized
 * it), its generation, and how other processes identify it. The locks that follow one another at an
 * address have different generations. lock-stamp.h explains how a new lock is noticed.
 *
 * The table grows to millions of locks. Beyond that it evicts some, which are then named by the
 * place where they are first contended. A forked child inherits the table, as it does the locks.
 */
#pragma once

#include "runtime/core/process.h"

/* The next three functions are cheap, and need no guard. */

/* Starts a new generation at @address, and records its init site. */
WEFT_SHARED void weft_lock_born(const void *address, enum lock_kind kind, uintptr_t caller);
WEFT_SHARED void weft_lock_destroyed(const void *address);

/* Returns a private lock's generation, and may stamp it. The program must be in a call on it. */
WEFT_SHARED uint32_t weft_lock_life(uintptr_t address, enum lock_kind kind);

/* The remaining functions must be called with the guard held. */

/*
 * Sets the generation, and clears LOCK_SHARED if the lock turns out to be in private memory. Unless
 * the lock has that flag, the program must be making a call on it.
 */
void lock_table_find_generation(struct arena_thread *slot, struct lock_identity *lock);

struct mapping {
	uintptr_t start;
	uintptr_t end;
	bool is_shared;
};

/* Asks /proc which mapping has @address. This is slow, and fails in a sandbox. */
bool lock_table_find_mapping(struct arena_thread *slot, uintptr_t address, struct mapping *mapping);

/* Sets the module and init site of a lock whose generation is known. It does not touch the lock. */
void lock_table_describe(struct lock_identity *lock);

/* Returns the init site of a lock whose generation is known, or STACK_ID_NONE. */
uint32_t lock_table_init_site(const struct lock_identity *lock);

/* Sets a hold's missing generation. It does not touch the lock, which may have been freed. */
void lock_table_find_hold_generation(struct arena_thread *slot, struct arena_hold *hold);

/* Returns the full identity of a hold's lock. The hold must have its generation. */
struct lock_identity lock_table_describe_hold(struct arena_thread *slot,
					      const struct arena_hold *hold);

/* Call this before an attach. Locks may have been destroyed, and memory mapped, unseen. */
void lock_table_forget(void);
