#include "runtime/bypass/linkage.h"

#include <string.h>
#include <urcu/compiler.h>

#include "weft/bitmap.h"

#define SYMBOL(role, group, name) { #name, ROLE_##role, BYPASS_##group },
#define REPLACEABLE(group, name) SYMBOL(REPLACEABLE, group, name)

/* The names are arrays and not pointers, so that the table needs no relocations. */
static const struct {
	char name[32];
	uint8_t role;
	uint8_t group;
} symbols[] = {
	/* clang-format off */
	BYPASS_FUNCTIONS(REPLACEABLE)
	SYMBOL(WRAPPED, MALLOC, free)
	SYMBOL(WRAPPED, MALLOC, reallocarray)
	SYMBOL(WRAPPED, MALLOC, valloc)
	SYMBOL(WRAPPED, MALLOC, pvalloc)
	SYMBOL(WRAPPED, LOCKS, pthread_mutex_trylock)
	SYMBOL(WRAPPED, LOCKS, pthread_mutex_clocklock)
	SYMBOL(WRAPPED, LOCKS, pthread_rwlock_unlock)
	SYMBOL(WRAPPED, LOCKS, pthread_cond_clockwait)
	SYMBOL(WRAPPED, LOCKS, pthread_barrier_wait)
	SYMBOL(WRAPPED, LOCKS, pthread_join)
	SYMBOL(WRAPPED, LOCKS, mtx_unlock)
	SYMBOL(WRAPPED, LOCKS, sem_wait)
	SYMBOL(WRAPPED, LOCKS, sem_timedwait)
	SYMBOL(UNWRAPPED, MALLOC, __libc_malloc)
	SYMBOL(UNWRAPPED, MALLOC, __libc_calloc)
	SYMBOL(UNWRAPPED, MALLOC, __libc_realloc)
	SYMBOL(UNWRAPPED, MALLOC, __libc_memalign)
	SYMBOL(UNWRAPPED, MALLOC, __libc_valloc)
	SYMBOL(UNWRAPPED, MALLOC, __libc_pvalloc)
	SYMBOL(UNWRAPPED, MALLOC, __libc_free)
	SYMBOL(UNWRAPPED, MALLOC, mallocx)
	SYMBOL(UNWRAPPED, MALLOC, rallocx)
	SYMBOL(UNWRAPPED, MALLOC, je_malloc)
	SYMBOL(UNWRAPPED, MALLOC, je_mallocx)
	SYMBOL(UNWRAPPED, MALLOC, tc_malloc)
	SYMBOL(UNWRAPPED, MALLOC, tc_calloc)
	SYMBOL(UNWRAPPED, MALLOC, tc_new)
	SYMBOL(UNWRAPPED, MALLOC, mi_malloc)
	SYMBOL(UNWRAPPED, MALLOC, mi_malloc_aligned)
	SYMBOL(UNWRAPPED, MALLOC, mi_new)
	SYMBOL(UNWRAPPED, MALLOC, scalable_malloc)
	SYMBOL(UNWRAPPED, LOCKS, __pthread_mutex_lock)
	SYMBOL(UNWRAPPED, LOCKS, __pthread_mutex_unlock)
	SYMBOL(UNWRAPPED, LOCKS, __pthread_rwlock_rdlock)
	SYMBOL(UNWRAPPED, LOCKS, __pthread_rwlock_wrlock)
	SYMBOL(MEMORY, GROUPS, mmap)
	SYMBOL(MEMORY, GROUPS, mmap64)
	SYMBOL(MEMORY, GROUPS, sbrk)
	SYMBOL(MEMORY, GROUPS, syscall)
	SYMBOL(FINALIZE, GROUPS, __cxa_finalize)
	SYMBOL(GMON_START, GROUPS, __gmon_start__)
	SYMBOL(DLMOPEN, GROUPS, dlmopen)
	SYMBOL(SANITIZER, GROUPS, __sanitizer_get_allocated_size)
	/* clang-format on */
};

#define SYMBOLS CAA_ARRAY_SIZE(symbols)

_Static_assert(SYMBOLS <= LINKAGE_SYMBOLS, "a symbol_set has a bit for each");

static uint32_t hashes[SYMBOLS];
static symbol_set sets[ROLES][BYPASS_GROUPS + 1];

/* It has a bit set for the first four letters of each name, and quickly rejects most imports. */
static uint64_t prefix_filter[16];

static unsigned prefix_hash(const char *name)
{
	unsigned sum = 0;

	for (size_t i = 0; i < 4 && name[i]; i++)
		sum = sum * 37 + (uint8_t)name[i];
	return sum % (64 * CAA_ARRAY_SIZE(prefix_filter));
}

void linkage_prepare(void)
{
	for (size_t i = 0; i < SYMBOLS; i++) {
		hashes[i] = dynamic_symbols_hash(symbols[i].name);
		bitmap_set(prefix_filter, prefix_hash(symbols[i].name));
		sets[symbols[i].role][symbols[i].group] |= 1ULL << i;
		sets[symbols[i].role][BYPASS_GROUPS] |= 1ULL << i;
	}
}

static void add_symbol(struct linkage *linkage, size_t which, uint32_t index)
{
	const ElfW(Sym) *symbol = &linkage->table.symbols[index];

	if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
		return;
	linkage->indices[which] = index;
	if (symbol->st_shndx == SHN_UNDEF)
		linkage->imports |= 1ULL << which;
	else
		linkage->defines |= 1ULL << which;
	if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
		linkage->weak |= 1ULL << which;
}

static void add_unhashed(struct linkage *linkage, uint32_t index)
{
	const char *name = linkage->table.names + linkage->table.symbols[index].st_name;

	if (!bitmap_test(prefix_filter, prefix_hash(name)))
		return;

	uint32_t hash = dynamic_symbols_hash(name);

	for (size_t i = 0; i < SYMBOLS; i++) {
		if (hashes[i] == hash && strcmp(name, symbols[i].name) == 0)
			add_symbol(linkage, i, index);
	}
}

void linkage_init(struct linkage *linkage, const struct link_map *map)
{
	*linkage = (struct linkage){ .map = map };
	if (!dynamic_symbols_init(&linkage->table, map))
		return;
	for (uint32_t index = 1; index < linkage->table.unhashed; index++)
		add_unhashed(linkage, index);
	for (size_t i = 0; i < SYMBOLS; i++) {
		uint32_t index = dynamic_symbols_find(&linkage->table, symbols[i].name, hashes[i]);

		if (index)
			add_symbol(linkage, i, index);
	}
}

symbol_set linkage_symbols(enum linkage_role role, enum bypass_group group)
{
	return sets[role][group];
}

const char *linkage_name(symbol_set set)
{
	return symbols[__builtin_ctzll(set)].name;
}

const uintptr_t *linkage_slot(const struct linkage *linkage, symbol_set set)
{
	const uintptr_t *slot = NULL;

	for (set &= linkage->defines | linkage->imports; set && !slot; set &= set - 1)
		slot = dynamic_symbols_slot(&linkage->table,
					    linkage->indices[__builtin_ctzll(set)]);
	return slot;
}
