/*
 * A table that outgrows its array in the arena goes on in extents. These are blocks of memory that
 * are mapped when they are first needed, so a program that needs none has no address space taken
 * for them. An entry never moves, and never crosses the end of an extent.
 *
 * Under `weft record`, the extents follow the arena in its memfd, in the order of their numbers.
 * Neither side keeps a descriptor for that. Instead, mremap() makes a second mapping of the last
 * page that is mapped already, with the next extent after it. In the drop-in, extents are private
 * memory, and the drain finds them by their addresses.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXTENT_SIZE ((size_t)8 << 20)
#define EXTENTS_MAX 512
#define TABLE_EXTENTS_MAX 128

enum growing_table {
	TABLE_WORDS,
	TABLE_THREADS,
	TABLE_SEGMENTS,
	TABLE_TALLIES,
	TABLE_ORDERS,
	TABLE_CALL_PATHS,
	TABLE_CALL_CHUNKS,
	GROWING_TABLES
};

/* The process writes these before it uses any entry in the extent. */
struct arena_extents {
	/* For each table, the numbers of its extents plus one, or 0. */
	uint16_t numbers[GROWING_TABLES][TABLE_EXTENTS_MAX];
	uint64_t addresses[EXTENTS_MAX]; /* Where the process has each of them. */
};

/* Where an entry is. @part counts the extents of its table. */
struct extent_place {
	size_t part;
	size_t offset;
};

/* @index counts from the first entry that is not in the arena's own array. */
static inline struct extent_place extent_place(size_t index, size_t entry_size)
{
	size_t entries = EXTENT_SIZE / entry_size;

	return (struct extent_place){ index / entries, index % entries * entry_size };
}

/*
 * Maps the extent that follows @end in the memfd, where @end is the end of the arena or of an
 * extent. Returns NULL on failure.
 */
static inline char *extent_map_after(char *end)
{
	size_t page = getpagesize();
	char *mapping = mremap(end - page, 0, page + EXTENT_SIZE, MREMAP_MAYMOVE);

	return mapping == MAP_FAILED ? NULL : mapping + page;
}

/* The whole mapping of an extent, which has one more page before it. */
#define EXTENT_MAPPING(extent) ((extent)-getpagesize())
#define EXTENT_MAPPING_SIZE (getpagesize() + EXTENT_SIZE)
