/*
 * Caches the rule of each return address, for all threads of the calling process.
 *
 * An entry is a single word. It holds the rule, and every bit of the address that the entry's index
 * does not imply. So whatever a reader loads is complete and correct, whichever thread, signal or
 * fork has intervened, and neither readers nor writers need a lock or a barrier.
 *
 *	bits 0-29	the rule
 *	next bits	the address, without its low RULE_CACHE_INDEX_BITS
 *	next two bits	which of the address's four possible entries (its ways) this is
 *
 * The low bits that are 0 in every return address do not count as part of the address.
 *
 * The index of the first way is simply the low bits of the address. A hash would lengthen the chain
 * of dependent loads that limits the speed of a walk.
 */
#pragma once

#include <urcu/arch.h>
#include <urcu/compiler.h>
#include <urcu/system.h>

#include "unwind/rule.h"

#define RULE_CACHE_INDEX_BITS 15
#define RULE_CACHE_ENTRIES (1U << RULE_CACHE_INDEX_BITS)

extern uint64_t rule_cache_entries[RULE_CACHE_ENTRIES] __attribute__((visibility("hidden")));

/* Every walk reads this, so it has a cache line to itself. */
extern struct rule_cache_state {
	unsigned long unloads;    /* How many are in progress. They may nest and overlap. */
	unsigned long generation; /* How often the cache has been emptied. */
} __attribute__((aligned(CAA_CACHE_LINE_SIZE))) rule_cache_state
	__attribute__((visibility("hidden")));

/*
 * Returns false while a library is being unloaded. It is enough to ask once before a walk, because
 * an unload that begins later cannot affect code that is already on the walker's stack.
 */
static inline bool rule_cache_is_usable(void)
{
	bool usable = CMM_LOAD_SHARED(rule_cache_state.unloads) == 0;

	/* Pairs with the cmpxchg in unwind_unload_end(), so the clearing is seen too. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return usable;
}

/* Rules from the cache stay valid while this is unchanged. Call rule_cache_is_usable() first. */
static inline unsigned long rule_cache_generation(void)
{
	return CMM_LOAD_SHARED(rule_cache_state.generation);
}

/* This is a rotation, so that an unaligned address gets a key that matches no entry. */
static inline uint64_t rule_cache_key(uintptr_t return_address)
{
	return return_address >> MACHINE_CODE_ALIGNMENT_BITS |
	       return_address << (-MACHINE_CODE_ALIGNMENT_BITS & 63);
}

/* Looks in the first way only. The bits of *@rule above RULE_BITS are meaningless. */
static inline bool rule_cache_peek(uintptr_t return_address, uint32_t *rule)
{
	uint64_t key = rule_cache_key(return_address);
	uint64_t entry = CMM_LOAD_SHARED(rule_cache_entries[key % RULE_CACHE_ENTRIES]);

	*rule = (uint32_t)entry;
	return entry >> RULE_BITS == key >> RULE_CACHE_INDEX_BITS;
}

/* Returns 0 if the address has no rule in the cache. */
uint32_t rule_cache_find(uintptr_t return_address);

/* Evicts another rule if all the address's ways are in use. */
void rule_cache_add(uintptr_t return_address, uint32_t rule);
