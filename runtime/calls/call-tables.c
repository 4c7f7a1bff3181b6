/* Adds to the arena's tables of call paths and of tallies, which grow as they are needed. */
#include "runtime/calls/call-thread.h"
#include "runtime/core/append-table.h"
#include "runtime/core/extents.h"
#include "runtime/core/stack-table.h"

/* A number that the program has overwritten leads to the entry of CALL_PATH_NONE. */
static struct arena_path *entry_at(uint32_t number)
{
	struct arena_path *first = weft_runtime.arena->calls.paths;

	if (number < FIRST_CALL_PATHS)
		return &first[number];
	return extents_find(TABLE_CALL_PATHS, number - FIRST_CALL_PATHS, sizeof *first) ?: first;
}

static struct call_path path_at(const void *unused, uint32_t number)
{
	(void)unused;
	return entry_at(number)->path;
}

static const struct call_paths all_paths = { path_at, NULL };

static bool path_matches(uint32_t number, const void *key)
{
	const struct call_path *wanted = key;
	const struct call_path *path = &entry_at(number)->path;

	return path->site == wanted->site && path->parent == wanted->parent;
}

static uint32_t *path_children(uint32_t number)
{
	return entry_at(number)->children;
}

/* CALL_PATH_NONE has an entry too, so the table has one more than it has used. */
static uint32_t path_add(const void *key)
{
	const struct call_path *wanted = key;
	uint32_t number =
		extents_append(TABLE_CALL_PATHS, &weft_runtime.arena->calls.paths_used,
			       CALL_PATHS - 1, FIRST_CALL_PATHS - 1, sizeof(struct arena_path));

	if (number)
		entry_at(number)->path =
			call_path_make(all_paths, wanted->parent, wanted->function, wanted->site);
	return number;
}

uint32_t call_tables_find_path(const struct call_edge *edge, uint32_t from)
{
	const uintptr_t frames[CALL_SITE_DEPTH] = {
		[CALL_SITE_FUNCTION] = edge->function,
		[CALL_SITE_HOOK] = edge->return_address - 1,
		[CALL_SITE_CALLER] = edge->call_site - 1,
	};
	struct call_path wanted = {
		.function = edge->function,
		.site = stack_table_intern(frames, CALL_SITE_DEPTH),
		.parent = call_path_fold(all_paths, from, edge->function),
	};
	struct append_table table = { weft_process.path_roots, path_children, path_matches,
				      path_add };

	if (wanted.site == STACK_ID_LOST)
		return CALL_PATH_NONE;
	return append_table_find(table, (uint64_t)wanted.parent << 32 | wanted.site, &wanted) %
	       CALL_PATHS;
}

bool call_tables_path_reaches(uint32_t path, uint64_t depth)
{
	for (; path && depth; depth--)
		path = call_path_parent(entry_at(path)->path, path);
	return !depth;
}

static struct call_chunk *claim_chunk(struct arena_thread *slot)
{
	struct arena_calls *calls = &weft_runtime.arena->calls;
	int index = bitmap_claim(calls->chunks_used, CALL_CHUNKS);

	if (index < 0)
		return NULL;

	struct call_chunk *chunk =
		index < FIRST_CALL_CHUNKS ? &calls->chunks[index]
					  : extents_reach(TABLE_CALL_CHUNKS,
							  index - FIRST_CALL_CHUNKS, sizeof *chunk);

	if (!chunk) {
		bitmap_release(calls->chunks_used, index);
		return NULL;
	}
	chunk->owner = weft_thread.slot_index;
	chunk->next = slot->calls.first_chunk;
	chunk->tallies_address = (uintptr_t)chunk->tallies;
	/* Pairs with the barrier in the drain's owned_chunk(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(slot->calls.first_chunk, index + 1);
	return chunk;
}

struct call_tally *call_tables_claim_tally(struct call_thread *thread, uint32_t from, uint32_t path)
{
	if (thread->mode == CALLS_TRACE)
		return &thread->slot->calls.outside;
	if (!thread->chunk || thread->chunk->used >= CHUNK_TALLIES)
		thread->chunk = claim_chunk(thread->slot);
	if (!thread->chunk)
		return NULL;

	uint16_t used = CMM_LOAD_SHARED(thread->chunk->used) % CHUNK_TALLIES;
	struct call_tally *tally = &thread->chunk->tallies[used];

	*tally = (struct call_tally){ from, thread->mode == CALLS_TICK, .path = path };
	/* Pairs with the barrier in the drain's pack_chunk(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(thread->chunk->used, used + 1);
	return tally;
}
