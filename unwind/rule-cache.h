/*
 * Remembers the rule of each return address, for the whole process.
 *
 * An entry is one word, which holds the rule and all of the address that its place in the table
 * does not imply. Whatever a reader loads is therefore a complete and true statement, no matter
 * which thread, signal or fork came between, and neither side needs a lock or a barrier.
 *
 *	bits 0-29	rule
 *	then		the address without its low RULE_CACHE_INDEX_BITS
 *	then two bits	which of the address's four places this is
 *
 * The low bits that are 0 in every return address do not count as part of it.
 *
 * The first place is simply the low bits of the address: hashing would lengthen the chain of
 * dependent loads that sets the speed of a walk.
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
	unsigned long suspensions;
	unsigned long generation; /* How often the cache has been emptied. */
} __attribute__((aligned(CAA_CACHE_LINE_SIZE))) rule_cache_state
	__attribute__((visibility("hidden")));

/*
 * To be asked once, before a walk. An unload that begins later cannot concern code that is already
 * on the walker's stack.
 */
static inline bool rule_cache_is_usable(void)
{
	bool usable = CMM_LOAD_SHARED(rule_cache_state.suspensions) == 0;

	/* Pairs with the cmpxchg in rule_cache_resume: who sees no suspension sees the clearing. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return usable;
}

/* What came from the cache holds while this stays the same. Ask rule_cache_is_usable first. */
static inline unsigned long rule_cache_generation(void)
{
	return CMM_LOAD_SHARED(rule_cache_state.generation);
}

/* A rotation, so that an address which is not aligned has a key that is too large for any entry. */
static inline uint64_t rule_cache_key(uintptr_t return_address)
{
	return return_address >> MACHINE_CODE_ALIGNMENT_BITS |
	       return_address << (-MACHINE_CODE_ALIGNMENT_BITS & 63);
}

/* Tries the first place only. The bits of @rule above RULE_BITS are noise. */
static inline bool rule_cache_peek(uintptr_t return_address, uint32_t *rule)
{
	uint64_t key = rule_cache_key(return_address);
	uint64_t entry = CMM_LOAD_SHARED(rule_cache_entries[key % RULE_CACHE_ENTRIES]);

	*rule = (uint32_t)entry;
	return entry >> RULE_BITS == key >> RULE_CACHE_INDEX_BITS;
}

/* Returns 0 if there is none. */
uint32_t rule_cache_find(uintptr_t return_address);

/* Evicts another rule if it must. */
void rule_cache_add(uintptr_t return_address, uint32_t rule);

/* Suspensions nest and overlap. Each resumption empties the cache. */
void rule_cache_suspend(void);
void rule_cache_resume(void);

/* Ends every suspension. The process must have one thread. */
void rule_cache_resume_all(void);
