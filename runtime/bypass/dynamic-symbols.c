#include "runtime/bypass/dynamic-symbols.h"

#include <string.h>
#include <sys/param.h>

#define BLOOM_BITS (8 * sizeof(ElfW(Addr)))

struct gnu_hash {
	uint32_t bucket_count;
	uint32_t first_hashed;
	uint32_t bloom_words;
	uint32_t bloom_shift;
	ElfW(Addr) bloom[]; /* The buckets follow, and then a word for each symbol. */
};

static uintptr_t distance(uintptr_t first, uintptr_t second)
{
	return first > second ? first - second : second - first;
}

/*
 * glibc adds the load bias to the dynamic section's entries, unless the section is read-only as it
 * is in the vDSO. Of the two possible addresses, the right one is nearer to that section.
 */
static const void *table_address(const struct link_map *map, const ElfW(Dyn) * entry)
{
	uintptr_t address = entry->d_un.d_ptr;
	uintptr_t biased = address + map->l_addr;
	uintptr_t section = (uintptr_t)map->l_ld;

	return (const void *)(distance(biased, section) < distance(address, section) ? biased
										     : address);
}

static uint32_t highest_symbol(const struct relocations *list)
{
	uint32_t highest = 0;

	for (size_t i = 0; list->first && i < list->count; i++)
		highest = MAX(highest, ELF64_R_SYM(list->first[i].r_info));
	return highest;
}

bool dynamic_symbols_init(struct dynamic_symbols *table, const struct link_map *map)
{
	struct relocations *data = &table->relocations[0];
	struct relocations *plt = &table->relocations[1];
	const uint32_t *old_hash = NULL;
	size_t relative = 0;

	*table = (struct dynamic_symbols){ .bias = map->l_addr };
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_SYMTAB)
			table->symbols = table_address(map, entry);
		else if (entry->d_tag == DT_STRTAB)
			table->names = table_address(map, entry);
		else if (entry->d_tag == DT_GNU_HASH)
			table->gnu_hash = table_address(map, entry);
		else if (entry->d_tag == DT_HASH)
			old_hash = table_address(map, entry);
		else if (entry->d_tag == DT_RELA)
			data->first = table_address(map, entry);
		else if (entry->d_tag == DT_RELASZ)
			data->count = entry->d_un.d_val / sizeof *data->first;
		else if (entry->d_tag == DT_RELACOUNT)
			relative = entry->d_un.d_val;
		else if (entry->d_tag == DT_JMPREL)
			plt->first = table_address(map, entry);
		else if (entry->d_tag == DT_PLTRELSZ)
			plt->count = entry->d_un.d_val / sizeof *plt->first;
		else if (entry->d_tag == DT_VERSYM)
			table->versions = table_address(map, entry);
		else if (entry->d_tag == DT_VERDEF)
			table->defined_versions = table_address(map, entry);
		else if (entry->d_tag == DT_VERNEED)
			table->needed_versions = table_address(map, entry);
	}
	/* Skip the relative relocations. They are the majority, come first, and name no symbol. */
	if (data->first && relative <= data->count) {
		data->first += relative;
		data->count -= relative;
	}

	const uint32_t *hash = table->gnu_hash ? table->gnu_hash : old_hash;

	/* In a DT_HASH table, this word is the total number of symbols. */
	table->unhashed = hash ? hash[1] : 0;
	/* If the object exports nothing, GNU ld writes 1 there, however many imports it has. */
	if (table->gnu_hash && table->unhashed == 1)
		table->unhashed = MAX(highest_symbol(data), highest_symbol(plt)) + 1;
	return table->symbols && table->names;
}

uint32_t dynamic_symbols_hash(const char *name)
{
	uint32_t hash = 5381;

	for (; *name; name++)
		hash = hash * 33 + (uint8_t)*name;
	return hash;
}

static bool has_name(const struct dynamic_symbols *table, uint32_t index, const char *name)
{
	return strcmp(table->names + table->symbols[index].st_name, name) == 0;
}

static uint32_t search_hashed(const struct dynamic_symbols *table, const char *name, uint32_t hash,
			      uint32_t previous)
{
	const struct gnu_hash *header = (const void *)table->gnu_hash;

	if (!header || !header->bucket_count ||
	    !(header->bloom[hash / BLOOM_BITS & (header->bloom_words - 1)] >> hash % BLOOM_BITS &
	      1))
		return 0;

	const uint32_t *buckets = (const uint32_t *)&header->bloom[header->bloom_words];
	const uint32_t *chain = &buckets[header->bucket_count];

	for (uint32_t index = buckets[hash % header->bucket_count]; index; index++) {
		/* This is the symbol's hash, except that bit 0 marks the end of a bucket. */
		uint32_t word = chain[index - header->first_hashed];

		if ((word | 1) == (hash | 1) && index > previous && has_name(table, index, name))
			return index;
		if (word & 1)
			break;
	}
	return 0;
}

uint32_t dynamic_symbols_find(const struct dynamic_symbols *table, const char *name, uint32_t hash)
{
	return search_hashed(table, name, hash, 0);
}

uint32_t dynamic_symbols_next(const struct dynamic_symbols *table, const char *name, uint32_t hash,
			      uint32_t previous)
{
	if (table->gnu_hash)
		return search_hashed(table, name, hash, previous);
	for (uint32_t index = previous + 1; index < table->unhashed; index++) {
		if (has_name(table, index, name))
			return index;
	}
	return 0;
}

/* The entries of the version tables are linked by offsets, and 0 ends a list. */
static const void *follow(const void *entry, uint32_t offset)
{
	return offset ? (const char *)entry + offset : NULL;
}

const char *dynamic_symbols_version(const struct dynamic_symbols *table, uint32_t index)
{
	uint16_t number = table->versions ? table->versions[index] & ~VERSION_HIDDEN : 0;

	if (number <= VER_NDX_GLOBAL)
		return NULL;
	for (const ElfW(Verdef) *version = table->defined_versions; version;
	     version = follow(version, version->vd_next)) {
		const ElfW(Verdaux) *name = follow(version, version->vd_aux);

		if (version->vd_ndx == number && name)
			return table->names + name->vda_name;
	}
	for (const ElfW(Verneed) *file = table->needed_versions; file;
	     file = follow(file, file->vn_next)) {
		for (const ElfW(Vernaux) *version = follow(file, file->vn_aux); version;
		     version = follow(version, version->vna_next)) {
			if ((version->vna_other & ~VERSION_HIDDEN) == number)
				return table->names + version->vna_name;
		}
	}
	return NULL;
}

const uintptr_t *dynamic_symbols_slot(const struct dynamic_symbols *table, uint32_t index)
{
	for (const struct relocations *list = table->relocations; list < table->relocations + 2;
	     list++) {
		for (size_t i = 0; list->first && i < list->count; i++) {
			if (ELF64_R_SYM(list->first[i].r_info) == index)
				return (const uintptr_t *)(table->bias + list->first[i].r_offset);
		}
	}
	return NULL;
}
