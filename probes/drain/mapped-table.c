#include "probes/drain/mapped-table.h"

#include <string.h>
#include <sys/mman.h>

#include "weft/hash.h"

#define BITS_MIN 6

static size_t mapping_size(size_t entry_size, unsigned bits)
{
	return sizeof(struct mapped_table) + (entry_size << bits);
}

static uint64_t *slot_at(const struct mapped_table *table, size_t index)
{
	return (uint64_t *)((const char *)table->words + index * table->entry_size);
}

/* Returns the slot that has @key, or else the empty one where it belongs. */
static uint64_t *find_slot(const struct mapped_table *table, uint64_t key)
{
	size_t mask = ((size_t)1 << table->bits) - 1;
	uint64_t hash = key * HASH_MULTIPLIER;
	size_t index = (hash ^ hash >> 32) * HASH_MULTIPLIER >> (64 - table->bits);

	while (*slot_at(table, index) && *slot_at(table, index) != key)
		index = (index + 1) & mask;
	return slot_at(table, index);
}

void *mapped_table_next(const struct mapped_table *table, size_t *index)
{
	while (table && *index >> table->bits == 0) {
		uint64_t *entry = slot_at(table, (*index)++);

		if (*entry)
			return entry;
	}
	return NULL;
}

static void replace(struct mapped_table **table, struct mapped_table *with)
{
	struct mapped_table *old = __atomic_exchange_n(table, with, __ATOMIC_SEQ_CST);

	if (old)
		munmap(old, mapping_size(old->entry_size, old->bits));
}

void mapped_table_clear(struct mapped_table **table)
{
	replace(table, NULL);
}

/* The new table is at most half full, so a rebuild costs little for each entry that is added. */
static bool rebuild(struct mapped_table **table, size_t entry_size, size_t size_max,
		    MappedTableKeep *keep, void *data)
{
	unsigned bits = BITS_MIN;
	size_t kept = 0;
	const uint64_t *entry;

	for (size_t index = 0; (entry = mapped_table_next(*table, &index));)
		kept += keep(entry, data);
	while (kept >> (bits - 1))
		bits++;
	if (entry_size << bits > size_max)
		return false;

	struct mapped_table *rebuilt =
		mmap(NULL, mapping_size(entry_size, bits), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (rebuilt == MAP_FAILED)
		return false;
	*rebuilt = (struct mapped_table){ entry_size, kept, bits };
	for (size_t index = 0; (entry = mapped_table_next(*table, &index));) {
		if (keep(entry, data))
			memcpy(find_slot(rebuilt, *entry), entry, entry_size);
	}
	replace(table, rebuilt);
	return true;
}

void *mapped_table_get(struct mapped_table **table, size_t entry_size, size_t size_max,
		       uint64_t key, MappedTableKeep *keep, void *data)
{
	uint64_t *slot = *table ? find_slot(*table, key) : NULL;

	if (slot && *slot)
		return slot;
	if (!slot || (*table)->used >= (size_t)3 << ((*table)->bits - 2)) {
		if (!rebuild(table, entry_size, size_max, keep, data))
			return NULL;
		slot = find_slot(*table, key);
	}
	(*table)->used++;
	*slot = key;
	return slot;
}
