/*
 * The process's side of weft/extents.h. Every function here is lock-free, and is safe in a signal
 * handler.
 *
 * An extent is never unmapped, because a thread may keep a pointer into it across a fork or a
 * detach. Its address is used again for the extent with the same number in the next arena.
 */
#pragma once

#include "runtime/core/process.h"

/* Returns an entry (see extent_place()), or NULL if its table has not grown that far. */
static inline void *extents_find(enum growing_table table, size_t index, size_t entry_size)
{
	struct extent_place place = extent_place(index, entry_size);
	char *extent = place.part < TABLE_EXTENTS_MAX
			       ? CMM_LOAD_SHARED(weft_process.table_extents[table][place.part])
			       : NULL;

	return extent ? extent + place.offset : NULL;
}

/*
 * Does the same, but makes the table grow if it has to. That fails in a sandbox, and if extents
 * would take more than an eighth of the address space that the process is allowed.
 */
void *extents_reach(enum growing_table table, size_t index, size_t entry_size);

/*
 * Adds an entry to a table that has *@used so far, of which @first fit in the arena itself. Returns
 * its index plus one, or 0 if the table has @limit entries or cannot grow.
 */
uint32_t extents_append(enum growing_table table, uint32_t *used, uint32_t limit, uint32_t first,
			size_t entry_size);

/*
 * Sets *@memory, unless it is set already, to @size bytes of zeroes that a forked child inherits.
 * This is for a table outside the arena. It has the same limits, and returns *@memory.
 */
void *extents_map_inherited(void **memory, size_t size);

/* Puts private zeroes in the place of the shared extents, after a fork or for a detach. */
void extents_unshare(void);

/* Whether a mapping that starts at @address is an extent's. */
bool extents_have_mapping(uintptr_t address);
