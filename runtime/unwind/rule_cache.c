#include "runtime/unwind/rule_cache.h"

#include <urcu/uatomic.h>

#define PLACES 4
#define TAG_BITS (MACHINE_ADDRESS_BITS - RULE_CACHE_INDEX_BITS)

_Static_assert((uint64_t)PLACES << TAG_BITS <= (uint64_t)1 << (64 - RULE_BITS),
	       "an entry fits in a word");

uint64_t rule_cache_entries[RULE_CACHE_ENTRIES];
struct rule_cache_state rule_cache_state;

static unsigned evictions;

static bool fits(uintptr_t return_address)
{
	return return_address >> MACHINE_ADDRESS_BITS == 0;
}

static uint64_t label(uintptr_t return_address, unsigned place)
{
	return (uint64_t)place << TAG_BITS | return_address >> RULE_CACHE_INDEX_BITS;
}

/* The stride depends on the tag alone, so that index and label together identify the address. */
static uint64_t *entry_at(uintptr_t return_address, unsigned place)
{
	uint64_t stride = (label(return_address, 0) * 0x9e3779b97f4a7c15) >> 40 | 1;

	return &rule_cache_entries[(return_address + place * stride) % RULE_CACHE_ENTRIES];
}

uint32_t rule_cache_find(uintptr_t return_address)
{
	if (!fits(return_address))
		return 0;
	for (unsigned place = 0; place < PLACES; place++) {
		uint64_t entry = CMM_LOAD_SHARED(*entry_at(return_address, place));

		if (entry >> RULE_BITS == label(return_address, place))
			return entry & ((1U << RULE_BITS) - 1);
	}
	return 0;
}

void rule_cache_add(uintptr_t return_address, uint32_t rule)
{
	unsigned place = 0;

	if (!fits(return_address))
		return;
	while (place < PLACES && CMM_LOAD_SHARED(*entry_at(return_address, place)))
		place++;
	/* Varying the victim keeps two busy addresses from evicting each other for ever. */
	if (place == PLACES)
		place = uatomic_add_return(&evictions, 1) * 0x9e3779b9U >> 30;
	uatomic_set(entry_at(return_address, place),
		    label(return_address, place) << RULE_BITS | rule);
}

/*
 * A rule is only added while its code is on the adding thread's stack, hence before that code is
 * unmapped, and entries never move. So no stale rule can slip in behind this sweep.
 */
static void clear(void)
{
	for (size_t i = 0; i < RULE_CACHE_ENTRIES; i++) {
		/* Pages that were never written stay shared. */
		if (CMM_LOAD_SHARED(rule_cache_entries[i]))
			uatomic_set(&rule_cache_entries[i], 0);
	}
	(void)uatomic_add_return(&rule_cache_state.generation, 1);
}

void rule_cache_suspend(void)
{
	/* A full barrier. The loader's lock passes it on to whoever loads the next library. */
	(void)uatomic_add_return(&rule_cache_state.suspensions, 1);
}

void rule_cache_resume(void)
{
	unsigned long count;

	clear();
	/* It is 0 already in the child of a destructor that forked. */
	do
		count = uatomic_read(&rule_cache_state.suspensions);
	while (count && uatomic_cmpxchg(&rule_cache_state.suspensions, count, count - 1) != count);
}

void rule_cache_resume_all(void)
{
	if (!uatomic_read(&rule_cache_state.suspensions))
		return;
	clear();
	uatomic_set(&rule_cache_state.suspensions, 0);
}
