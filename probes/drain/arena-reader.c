#include "probes/drain/arena-reader.h"

void arena_reader_deinit(struct arena_reader *reader)
{
	for (uint32_t i = 0; i < reader->mapped; i++)
		munmap(EXTENT_MAPPING(reader->extents[i]), EXTENT_MAPPING_SIZE);
}

static char *find_shared(struct arena_reader *reader, uint32_t number)
{
	if (number >= reader->shared_extents)
		return NULL;
	for (; reader->mapped <= number; reader->mapped++) {
		char **extent = &reader->extents[reader->mapped];

		*extent = extent_map_after(reader->mapped ? extent[-1] + EXTENT_SIZE
							  : arena_end(reader->arena));
		if (!*extent) {
			reader->has_failed = true;
			return NULL;
		}
	}
	return reader->extents[number];
}

void *arena_reader_find(struct arena_reader *reader, enum growing_table table, size_t index,
			size_t entry_size)
{
	const struct arena_extents *shared = &reader->arena->extents;
	struct extent_place place = extent_place(index, entry_size);

	if (place.part >= TABLE_EXTENTS_MAX)
		return NULL;

	uint32_t number = CMM_LOAD_SHARED(shared->numbers[table][place.part]) - 1U;

	if (number >= EXTENTS_MAX)
		return NULL;
	/* Pairs with the cmpxchg in the runtime's add_part(). */
	cmm_smp_rmb();

	char *extent = reader->is_shared ? find_shared(reader, number)
					 : (char *)CMM_LOAD_SHARED(shared->addresses[number]);

	return extent ? extent + place.offset : NULL;
}

const uint64_t *arena_reader_words(struct arena_reader *reader, uint64_t first, size_t count)
{
	return arena_words_are_adjacent(first, count)
		       ? arena_reader_entry(reader, TABLE_WORDS, words, first)
		       : NULL;
}

const struct arena_stack *arena_reader_stack(struct arena_reader *reader, uint32_t id,
					     size_t *depth)
{
	uint64_t first = (uint64_t)id * STACK_ID_WORDS;
	const struct arena_stack *stack =
		id > STACK_ID_LOST ? (const void *)arena_reader_words(reader, first, STACK_ID_WORDS)
				   : NULL;

	*depth = stack ? CMM_LOAD_SHARED(stack->depth) : 0;
	return *depth - 1 < STACK_DEPTH_MAX &&
			       arena_words_are_adjacent(first, arena_stack_words(*depth))
		       ? stack
		       : NULL;
}
