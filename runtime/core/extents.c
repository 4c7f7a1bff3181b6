#include "runtime/core/extents.h"

#include <sys/resource.h>

#include "runtime/core/guard.h"

#define ADDRESS_SPACE_PARTS 8

/* By number. A forked child inherits these, as it does the mappings. */
static char *extents[EXTENTS_MAX];

static bool leaves_address_space(size_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_AS, &limit) == 0 && size <= limit.rlim_cur / ADDRESS_SPACE_PARTS;
}

static bool is_allowed(uint32_t number)
{
	return number < (weft_runtime.shares_arena ? weft_runtime.shared_extents : EXTENTS_MAX) &&
	       leaves_address_space((number + 1) * EXTENT_SIZE);
}

static char *map_private(void)
{
	char *mapping = mmap(NULL, EXTENT_MAPPING_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (mapping == MAP_FAILED)
		return NULL;
	/* It is treated like the drop-in's arena. */
	madvise(mapping, EXTENT_MAPPING_SIZE, MADV_WIPEONFORK);
	madvise(mapping, EXTENT_MAPPING_SIZE, MADV_DONTDUMP);
	madvise(mapping, EXTENT_MAPPING_SIZE, MADV_NOHUGEPAGE);
	/* The sampler finds the arena by its size, so the kernel must not merge the two. */
	madvise(mapping, EXTENT_MAPPING_SIZE, MADV_RANDOM);
	return mapping + getpagesize();
}

/*
 * This fails if a detach or a fork has just made the arena private. With MREMAP_FIXED, older
 * kernels would then leave a hole at @address for the program to fill. So the extent is moved there
 * last.
 */
static char *map_shared(uint32_t number, char *address)
{
	char *extent = extent_map_after(number ? extents[number - 1] + EXTENT_SIZE
					       : arena_end(weft_runtime.arena));

	if (!extent || !address)
		return extent;
	if (mremap(EXTENT_MAPPING(extent), EXTENT_MAPPING_SIZE, EXTENT_MAPPING_SIZE,
		   MREMAP_MAYMOVE | MREMAP_FIXED, EXTENT_MAPPING(address)) != MAP_FAILED)
		return address;
	munmap(EXTENT_MAPPING(extent), EXTENT_MAPPING_SIZE);
	return NULL;
}

/* All lower numbers must be mapped. It does no harm if several threads do this at once. */
static bool map(uint32_t number)
{
	char *before = CMM_LOAD_SHARED(extents[number]);
	char *extent;

	if (weft_runtime.shares_arena)
		extent = map_shared(number, before);
	else
		extent = before ?: map_private();
	if (extent && !before && uatomic_cmpxchg(&extents[number], NULL, extent))
		munmap(EXTENT_MAPPING(extent), EXTENT_MAPPING_SIZE);
	return extent;
}

/* Returns the number of a new extent plus one, or 0. */
static uint32_t claim(void)
{
	for (;;) {
		uint32_t number = uatomic_read(&weft_process.extents_used);

		if (!is_allowed(number) || !map(number))
			return 0;
		CMM_STORE_SHARED(weft_runtime.arena->extents.addresses[number],
				 (uintptr_t)extents[number]);
		if (uatomic_cmpxchg(&weft_process.extents_used, number, number + 1) == number)
			return number + 1;
	}
}

/* If two threads add the same part at once, one extent stays unused. */
static void add_part(enum growing_table table, size_t part)
{
	uint16_t *shared = &weft_runtime.arena->extents.numbers[table][part];
	uint32_t number = CMM_LOAD_SHARED(*shared);

	if (!number && (number = claim()))
		number = uatomic_cmpxchg(shared, 0, number) ?: number;
	if (number - 1 < uatomic_read(&weft_process.extents_used))
		CMM_STORE_SHARED(weft_process.table_extents[table][part], extents[number - 1]);
}

void *extents_reach(enum growing_table table, size_t index, size_t entry_size)
{
	void *entry = extents_find(table, index, entry_size);
	size_t part = extent_place(index, entry_size).part;

	if (entry || part >= TABLE_EXTENTS_MAX || !process_begin_system_calls())
		return entry;

	int saved_errno = errno;
	/* These mappings are not the program's. */
	uintptr_t guard = guard_mute();

	add_part(table, part);
	guard_unmute(guard);
	errno = saved_errno;
	process_end_system_calls();
	return extents_find(table, index, entry_size);
}

uint32_t extents_append(enum growing_table table, uint32_t *used, uint32_t limit, uint32_t first,
			size_t entry_size)
{
	for (;;) {
		uint32_t index = uatomic_read(used);

		if (index >= limit ||
		    (index >= first && !extents_reach(table, index - first, entry_size)))
			return 0;
		if (uatomic_cmpxchg(used, index, index + 1) == index)
			return index + 1;
	}
}

void *extents_map_inherited(void **memory, size_t size)
{
	if (CMM_LOAD_SHARED(*memory) || !process_begin_system_calls())
		return CMM_LOAD_SHARED(*memory);

	int saved_errno = errno;
	uintptr_t guard = guard_mute();
	void *mapping = leaves_address_space(size) ? mmap(NULL, size, PROT_READ | PROT_WRITE,
							  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
						   : MAP_FAILED;

	if (mapping != MAP_FAILED) {
		/* This marks it as weft's own; see mappings_mark_own(). */
		madvise(mapping, size, MADV_RANDOM);
		madvise(mapping, size, MADV_NOHUGEPAGE);
		if (uatomic_cmpxchg(memory, NULL, mapping))
			munmap(mapping, size);
	}
	guard_unmute(guard);
	errno = saved_errno;
	process_end_system_calls();
	return CMM_LOAD_SHARED(*memory);
}

void extents_unshare(void)
{
	for (size_t i = 0; i < EXTENTS_MAX && extents[i]; i++)
		process_unshare(EXTENT_MAPPING(extents[i]), EXTENT_MAPPING_SIZE);
}

bool extents_have_mapping(uintptr_t address)
{
	for (size_t i = 0; i < EXTENTS_MAX && extents[i]; i++) {
		if (address == (uintptr_t)EXTENT_MAPPING(extents[i]))
			return true;
	}
	return false;
}
