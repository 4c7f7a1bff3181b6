/*
 * Reads the dynamic symbols and relocations of a loaded object from memory. Unlike dlsym(), this
 * takes no lock, does not allocate, and leaves dlerror() alone. The object must stay loaded.
 */
#pragma once

#include "unwind/find-object.h"

/* The bit in a symbol's entry of @versions that says that it is not the name's default version. */
#define VERSION_HIDDEN 0x8000

struct relocations {
	const ElfW(Rela) * first;
	size_t count;
};

struct dynamic_symbols {
	uintptr_t bias;
	const ElfW(Sym) * symbols;
	const char *names;
	const uint32_t *gnu_hash; /* NULL if the object has only a DT_HASH table. */
	/* Symbols below this index, which include nearly all imports, are not in that table. */
	uint32_t unhashed;
	struct relocations relocations[2]; /* Those for data, and those for the PLT. */
	/* These are NULL if the object has no symbol versions. */
	const ElfW(Versym) * versions;
	const ElfW(Verdef) * defined_versions;
	const ElfW(Verneed) * needed_versions;
};

/* Fails if the object has no symbols. */
bool dynamic_symbols_init(struct dynamic_symbols *table, const struct link_map *map);

uint32_t dynamic_symbols_hash(const char *name);

/* Returns the index of a symbol in the GNU hash table, or 0. */
uint32_t dynamic_symbols_find(const struct dynamic_symbols *table, const char *name, uint32_t hash);

/*
 * Returns the index of the symbol after @previous that has this name, or 0. Start with 0. An object
 * can have one symbol for each version of a name. This also works with only a DT_HASH table.
 */
uint32_t dynamic_symbols_next(const struct dynamic_symbols *table, const char *name, uint32_t hash,
			      uint32_t previous);

/* Returns the name of the version that a symbol defines or asks for, or NULL if it has none. */
const char *dynamic_symbols_version(const struct dynamic_symbols *table, uint32_t index);

/*
 * Returns the word in which the dynamic linker stores the symbol's address, or NULL if no
 * relocation refers to the symbol. With lazy binding, a function's word points into the PLT until
 * the first call.
 */
const uintptr_t *dynamic_symbols_slot(const struct dynamic_symbols *table, uint32_t index);
