/*
 * A hash table that grows in memory from mmap(), because the drain cannot call malloc(). Each entry
 * begins with its key, a uint64_t that is not 0. Entries are removed only when the table is
 * rebuilt.
 *
 * A table is one mapping that knows its own size, and NULL is an empty table. So a forked child can
 * free its copy, whatever the parent's drain was doing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapped_table {
	size_t entry_size;
	size_t used;
	unsigned bits; /* It has two to this power of slots. */
	uint64_t words[];
};

/* Says whether an entry is still needed, when the table is full and about to be rebuilt. */
typedef bool MappedTableKeep(const void *entry, void *data);

/*
 * Returns the entry for @key. A new one is all zeroes after its key, and may move the others.
 * Returns NULL if there is no memory for it, or if the table would grow beyond @size_max bytes.
 */
void *mapped_table_get(struct mapped_table **table, size_t entry_size, size_t size_max,
		       uint64_t key, MappedTableKeep *keep, void *data);

/* Returns the first entry in a slot from *@index on, or NULL, and moves *@index past it. */
void *mapped_table_next(const struct mapped_table *table, size_t *index);

void mapped_table_clear(struct mapped_table **table);
