/*
 * Finds or adds an entry in a table whose entries are appended and never removed. It is lock-free.
 *
 * The index is a hash trie, which never has to be resized. Some bits of the hash choose a root, and
 * each entry that does not match passes the search on to the child that the next two bits choose.
 * So a small table needs one step, and one with a million entries about five.
 */
#pragma once

#include "runtime/core/process.h"

/* Only keys with equal hashes, or links that the program has overwritten, lead this far. */
#define APPEND_STEPS_MAX 4096

/* A root or a child is the number of an entry, or 0. */
struct append_table {
	uint32_t *roots; /* There are APPEND_ROOTS. */
	/* Returns the entry's APPEND_CHILDREN children, or NULL if there is no such entry. */
	uint32_t *(*children)(uint32_t number);
	bool (*matches)(uint32_t number, const void *key);
	/* Returns the number of a new entry for @key, or 0 if there is no room. */
	uint32_t (*add)(const void *key);
};

static inline uint64_t append_table_hash_frames(const uintptr_t *frames, size_t depth)
{
	uint64_t hash = depth;

	/* The multiplications do not depend on each other, so the CPU can overlap them. */
	for (size_t i = 0; i < depth; i++)
		hash = (hash << 7 | hash >> 57) + frames[i] * HASH_MULTIPLIER;
	return hash;
}

/* Returns the entry's number, or 0 if there is no room. */
static inline __attribute__((always_inline)) uint32_t
append_table_find(struct append_table table, uint64_t hash, const void *key)
{
	uint32_t added = 0;

	hash = (hash ^ hash >> 32) * HASH_MULTIPLIER;

	uint32_t *link = &table.roots[hash >> (64 - APPEND_ROOT_BITS)];

	hash <<= APPEND_ROOT_BITS;
	for (uint32_t step = 0; step < APPEND_STEPS_MAX; step++, hash <<= 2) {
		uint32_t number = CMM_LOAD_SHARED(*link);

		if (caa_unlikely(!number)) {
			if (!added && !(added = table.add(key)))
				return 0;
			/*
			 * Publishes the entry, and pairs with the barrier below. If another thread
			 * adds the key first, this entry goes unused.
			 */
			number = uatomic_cmpxchg(link, 0, added);
			if (!number)
				return added;
		}
		cmm_smp_rmb();

		uint32_t *children = table.children(number);

		if (caa_unlikely(!children))
			return 0;
		if (caa_likely(table.matches(number, key)))
			return number;
		link = &children[hash >> 62];
	}
	return 0;
}
