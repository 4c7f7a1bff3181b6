#include "unwind/rule-cache.h"

#include <urcu/uatomic.h>

#include "unwind/unwind.h"
#include "weft/hash.h"

#define WAYS 4
#define KEY_BITS (MACHINE_ADDRESS_BITS - MACHINE_CODE_ALIGNMENT_BITS)
#define TAG_BITS (KEY_BITS - RULE_CACHE_INDEX_BITS)

_Static_assert((uint64_t)WAYS << TAG_BITS <= (uint64_t)1 << (64 - RULE_BITS),
	       "an entry fits in a word");

uint64_t rule_cache_entries[RULE_CACHE_ENTRIES];
struct rule_cache_state rule_cache_state;

static unsigned evictions;

static bool fits(uint64_t key)
{
	return key >> KEY_BITS == 0;
}

/* Returns the bits of an entry that lie above its rule. */
static uint64_t label(uint64_t key, unsigned way)
{
	return (uint64_t)way << TAG_BITS | key >> RULE_CACHE_INDEX_BITS;
}

/* The stride depends only on the tag, so an entry's index and label together identify its key. */
static uint64_t *entry_at(uint64_t key, unsigned way)
{
	uint64_t stride = (label(key, 0) * HASH_MULTIPLIER) >> 40 | 1;

	return &rule_cache_entries[(key + way * stride) % RULE_CACHE_ENTRIES];
}

uint32_t rule_cache_find(uintptr_t return_address)
{
	uint64_t key = rule_cache_key(return_address);

	if (!fits(key))
		return 0;
	for (unsigned way = 0; way < WAYS; way++) {
		uint64_t entry = CMM_LOAD_SHARED(*entry_at(key, way));

		if (entry >> RULE_BITS == label(key, way))
			return entry & ((1U << RULE_BITS) - 1);
	}
	return 0;
}

void rule_cache_add(uintptr_t return_address, uint32_t rule)
{
	uint64_t key = rule_cache_key(return_address);
	unsigned way = 0;

	if (!fits(key))
		return;
	while (way < WAYS && CMM_LOAD_SHARED(*entry_at(key, way)))
		way++;
	/* The victim varies, so that two busy addresses cannot keep evicting each other. */
	if (way == WAYS)
		way = uatomic_add_return(&evictions, 1) * 0x9e3779b9U >> 30;
	uatomic_set(entry_at(key, way), label(key, way) << RULE_BITS | rule);
}

/*
 * A thread adds a rule only while that code is on its stack, and so before it is unmapped. Entries
 * never move. So no stale rule can appear in a part of the table that has already been cleared.
 */
static void clear(void)
{
	for (size_t i = 0; i < RULE_CACHE_ENTRIES; i++) {
		/* Reading first avoids allocating the pages that were never written. */
		if (CMM_LOAD_SHARED(rule_cache_entries[i]))
			uatomic_set(&rule_cache_entries[i], 0);
	}
	(void)uatomic_add_return(&rule_cache_state.generation, 1);
}

void unwind_unload_begin(void)
{
	/* A full barrier. The dynamic linker's lock passes it on to threads that load later. */
	(void)uatomic_add_return(&rule_cache_state.unloads, 1);
}

void unwind_unload_end(void)
{
	unsigned long count;

	clear();
	/* The count is already 0 in a child that a library's destructor has forked. */
	do
		count = uatomic_read(&rule_cache_state.unloads);
	while (count && uatomic_cmpxchg(&rule_cache_state.unloads, count, count - 1) != count);
}

void unwind_after_fork(void)
{
	if (!uatomic_read(&rule_cache_state.unloads))
		return;
	clear();
	uatomic_set(&rule_cache_state.unloads, 0);
}
