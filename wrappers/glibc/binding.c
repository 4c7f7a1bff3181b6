#include "wrappers/glibc/binding.h"

#include <string.h>
#include <sys/auxv.h>

/* glibc's struct r_scope_elem: some objects, in the order in which they are searched. */
struct scope {
	const struct link_map **objects;
	unsigned count;
};

/* Three private fields of a link map. While there are few scopes, @scopes points to @room. */
struct scope_fields {
	const struct scope *room[4];
	size_t capacity;
	const struct scope *const *scopes;
};

struct reference {
	const char *name;
	const char *version;
	bool wants_default; /* Otherwise, a reference without a version gets the oldest. */
};

static size_t fields_offset;
static const struct scope *global_scope;

bool binding_is_late(void)
{
	const struct link_map *map = _r_debug.r_map;

	/* A preloaded library is listed before the dynamic linker, which libc depends on. */
	while (map && map->l_ld != _DYNAMIC && (!map->l_prev || map->l_addr != _r_debug.r_ldbase))
		map = map->l_next;
	return map && map->l_ld != _DYNAMIC;
}

static const struct scope_fields *fields_of(const struct link_map *map, size_t offset)
{
	return (const void *)((const char *)map + offset);
}

/* The fields are recognized in the executable's link map, whose only scope is the global one. */
bool binding_prepare(void)
{
	const struct link_map *program = _r_debug.r_map;

	for (size_t offset = sizeof *program;
	     !global_scope &&
	     offset + sizeof(struct scope_fields) <= LINK_MAP_WORDS * sizeof(void *);
	     offset += sizeof(void *)) {
		const struct scope_fields *fields = fields_of(program, offset);

		if (fields->scopes == fields->room && fields->capacity == 4 && fields->room[0] &&
		    fields->room[0]->objects[0] == program) {
			fields_offset = offset;
			global_scope = fields->room[0];
		}
	}
	return global_scope;
}

bool binding_has_global_scope(const struct link_map *map)
{
	const struct scope *const *scope = fields_of(map, fields_offset)->scopes;

	/* -Bsymbolic adds a scope with only the object itself, which then imports none of its
	 * names. */
	while (scope && *scope && *scope != global_scope && (*scope)->count == 1)
		scope++;
	return scope && *scope == global_scope;
}

/* Returns the symbol that defines @reference in one object, or NULL. */
static const ElfW(Sym) * search_object(const struct dynamic_symbols *table,
				       const struct reference *reference, uint32_t hash)
{
	const ElfW(Sym) *default_version = NULL;

	for (uint32_t index = 0;
	     (index = dynamic_symbols_next(table, reference->name, hash, index));) {
		const ElfW(Sym) *symbol = &table->symbols[index];
		const char *version = dynamic_symbols_version(table, index);

		if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
			continue;
		if (!version || (reference->version && strcmp(version, reference->version) == 0))
			return symbol;
		if (reference->version)
			continue;
		if (!reference->wants_default &&
		    (table->versions[index] & ~VERSION_HIDDEN) == VER_NDX_GLOBAL + 1)
			return symbol;
		if (!(table->versions[index] & VERSION_HIDDEN))
			default_version = symbol;
	}
	return default_version;
}

static void *search(const struct reference *reference)
{
	uint32_t hash = dynamic_symbols_hash(reference->name);

	for (unsigned i = 0; i < global_scope->count; i++) {
		const struct link_map *map = global_scope->objects[i];
		struct dynamic_symbols table;
		const ElfW(Sym) *symbol = map->l_ld != _DYNAMIC && dynamic_symbols_init(&table, map)
						  ? search_object(&table, reference, hash)
						  : NULL;

		if (!symbol)
			continue;

		uintptr_t address = map->l_addr + symbol->st_value;

		/* The resolver of an indirect function takes this on aarch64, and nothing on
		 * x86-64. */
		if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
			return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
		return (void *)address;
	}
	return NULL;
}

void *binding_find(const char *name)
{
	return search(&(struct reference){ name, .wants_default = true });
}

void *binding_resolve(const struct dynamic_symbols *table, uint32_t index)
{
	return search(&(struct reference){ table->names + table->symbols[index].st_name,
					   dynamic_symbols_version(table, index), false });
}
