/*
 * Finds the executable or library of the calling process that contains an address. It takes no lock
 * and does not allocate, so it is safe in a signal handler and in a forked child, where
 * dl_iterate_phdr() may hang.
 *
 * glibc 2.35 and later have _dl_find_object() for this. With glibc 2.34, this searches the dynamic
 * linker's list of objects instead, and so misses whatever dlmopen() has loaded into another
 * namespace.
 */
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef DLFO_EH_SEGMENT_TYPE
/* This is the layout of glibc 2.35 and later, because the program may run on one of those. */
struct dl_find_object {
	unsigned long long dlfo_flags;
	void *dlfo_map_start;
	void *dlfo_map_end;
	struct link_map *dlfo_link_map;
	void *dlfo_eh_frame;
	unsigned long long dlfo_reserved[7];
};

int _dl_find_object(void *address, struct dl_find_object *object);
#endif
#pragma weak _dl_find_object

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

/* glibc's struct link_map is at least this long. <link.h> declares only its first five words. */
#define LINK_MAP_WORDS 128

#define LINK_MAP_SEARCH_TRIES 4

#define LINK_MAP_READ(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

/* The offsets, in words, of two groups of private fields in a link map. Both are 0 if unknown. */
struct link_map_layout {
	_Alignas(uint32_t) uint16_t headers; /* l_phdr, l_entry and l_phnum. */
	uint16_t range;                      /* l_map_start and l_map_end. */
};

/* Finds the offsets by searching weft's own link map for the values that those fields must have. */
static inline struct link_map_layout link_map_learn_layout(void)
{
	const struct link_map *own = _r_debug.r_map;
	uintptr_t start = (uintptr_t)&__ehdr_start;
	uint16_t headers = 0;

	while (own && own->l_ld != _DYNAMIC)
		own = own->l_next;
	for (uint16_t i = sizeof *own / sizeof start; own && i < LINK_MAP_WORDS - 2; i++) {
		const uintptr_t *words = (const uintptr_t *)own + i;

		if (!headers && words[0] == start + __ehdr_start.e_phoff &&
		    (ElfW(Half))words[2] == __ehdr_start.e_phnum)
			headers = i;
		else if (headers && words[0] == start && words[1] > (uintptr_t)_DYNAMIC)
			return (struct link_map_layout){ headers, i };
	}
	return (struct link_map_layout){ 0 };
}

static inline struct link_map_layout link_map_layout(void)
{
	static _Atomic struct link_map_layout known;
	struct link_map_layout layout = known;

	if (!layout.range)
		known = layout = link_map_learn_layout();
	return layout;
}

static inline const ElfW(Phdr) *
	link_map_segments(const struct link_map *map, struct link_map_layout layout, size_t *count)
{
	const uintptr_t *words = (const uintptr_t *)map + layout.headers;

	*count = (ElfW(Half))words[2];
	return (const void *)words[0];
}

static inline void *link_map_eh_frame(const struct link_map *map, struct link_map_layout layout)
{
	size_t count;
	const ElfW(Phdr) *segments = link_map_segments(map, layout, &count);

	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == PT_GNU_EH_FRAME)
			return (void *)(map->l_addr + segments[i].p_vaddr);
	}
	return NULL;
}

/*
 * Another thread may unload a library during the search. The dynamic linker unlinks a map before it
 * frees it, so values read from a map are used only if the map is still linked afterwards. Returns
 * false if one was not. Otherwise, dlfo_link_map is NULL if no object contains the address.
 */
static inline bool link_map_search(const void *address, struct link_map_layout layout,
				   struct dl_find_object *object)
{
	struct link_map *previous = NULL;

	object->dlfo_link_map = NULL;
	for (struct link_map *map = _r_debug.r_map; map;) {
		void **range = (void **)map + layout.range;
		void *start = LINK_MAP_READ(range[0]);
		void *end = LINK_MAP_READ(range[1]);
		struct link_map *next = LINK_MAP_READ(map->l_next);

		if (previous &&
		    (LINK_MAP_READ(previous->l_next) != map ||
		     LINK_MAP_READ(map->l_prev) != previous || LINK_MAP_READ(map->l_next) != next))
			return false;
		if (address >= start && address < end) {
			object->dlfo_map_start = start;
			object->dlfo_map_end = end;
			object->dlfo_link_map = map;
			object->dlfo_eh_frame = link_map_eh_frame(map, layout);
			break;
		}
		previous = map;
		map = next;
	}
	return true;
}

static inline __attribute__((cold)) int find_object_in_list(const void *address,
							    struct dl_find_object *object)
{
	struct link_map_layout layout = link_map_layout();

	for (int tries = 0; layout.range && tries < LINK_MAP_SEARCH_TRIES; tries++) {
		if (link_map_search(address, layout, object))
			return object->dlfo_link_map ? 0 : -1;
	}
	return -1;
}

/* Like _dl_find_object(), returns 0 and fills in @object, or -1 if no object has @address. */
static inline int find_object(const void *address, struct dl_find_object *object)
{
	return _dl_find_object ? _dl_find_object((void *)address, object)
			       : find_object_in_list(address, object);
}
