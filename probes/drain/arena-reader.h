/*
 * Finds the entries of the arena's growing tables (see weft/extents.h) for the drain. Any index is
 * safe to ask for.
 */
#pragma once

#include "weft/arena.h"

struct arena_reader {
	struct arena *arena;
	bool is_shared;          /* Otherwise the arena is this process's own. */
	bool has_failed;         /* An extent that the process uses could not be mapped. */
	uint32_t shared_extents; /* How many the memfd has room for. */
	uint32_t mapped;
	char *extents[EXTENTS_MAX];       /* Those that have been mapped, by number. */
	struct arena_thread missing_slot; /* It stands for each slot that does not exist. */
};

void arena_reader_deinit(struct arena_reader *reader);

/* Returns an entry (see extent_place()), or NULL if its table has not grown that far. */
void *arena_reader_find(struct arena_reader *reader, enum growing_table table, size_t index,
			size_t entry_size);

/* Returns an entry of the table that begins with the arena's @array, or NULL. */
#define arena_reader_entry(reader, table, array, index)                                   \
	(caa_likely((size_t)(index) < CAA_ARRAY_SIZE((reader)->arena->array))             \
		 ? &(reader)->arena->array[index]                                         \
		 : (__typeof__(&(reader)->arena->array[0]))arena_reader_find(             \
			   reader, table, (index)-CAA_ARRAY_SIZE((reader)->arena->array), \
			   sizeof *(reader)->arena->array))

/* Returns NULL unless all @count words exist. */
const uint64_t *arena_reader_words(struct arena_reader *reader, uint64_t first, size_t count);

/* Returns a stack and sets *@depth, or returns NULL if @id is not that of a valid stack. */
const struct arena_stack *arena_reader_stack(struct arena_reader *reader, uint32_t id,
					     size_t *depth);
