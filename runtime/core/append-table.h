/*
 * Finds or adds an entry in one of the arena's tables whose entries are appended and never removed.
 * The process finds entries through a hash index, and the drain simply iterates over them. It is
 * lock-free.
 */
#pragma once

#include "runtime/core/process.h"

#define APPEND_PROBES_MAX 64

struct append_table {
	/* It has 2 * @capacity slots, each with an entry's number (from 1) or 0. */
	uint32_t *index;
	uint32_t *used;
	uint32_t limit; /* This caller adds nothing once so many entries are in use. */
	uint32_t capacity;
	bool (*matches)(uint32_t number, const void *key);
	void (*fill)(uint32_t number, const void *key);
};

/* Returns the entry's number, or 0 if there is no room. */
static inline __attribute__((always_inline)) uint32_t
append_table_find(struct append_table table, uint64_t hash, const void *key)
{
	uint32_t added = 0;

	hash = (hash ^ hash >> 32) * HASH_MULTIPLIER >> 32;
	for (uint32_t probe = 0; probe < APPEND_PROBES_MAX; probe++) {
		uint32_t *slot = &table.index[(hash + probe) % (2 * table.capacity)];
		uint32_t number = CMM_LOAD_SHARED(*slot);

		if (!number) {
			if (!added && uatomic_read(table.used) < table.limit) {
				added = uatomic_add_return(table.used, 1);
				if (added - 1 < table.capacity)
					table.fill(added, key);
			}
			if (added - 1 >= table.capacity)
				return 0;
			/* If another thread adds the key first, this entry goes unused. */
			number = uatomic_cmpxchg(slot, 0, added);
			if (!number)
				return added;
		}
		if (table.matches(number, key))
			return number;
	}
	return 0;
}
