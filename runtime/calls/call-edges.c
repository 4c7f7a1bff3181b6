/* A thread's hash table of the calls that it has made, with their paths and tallies. */
#include "runtime/calls/call-filter.h"
#include "runtime/calls/call-thread.h"
#include "runtime/core/append-table.h"
#include "runtime/core/stack-table.h"

#define FIRST_BUCKETS 256
#define BUCKETS_PER_EDGE 4

static bool path_matches(uint32_t number, const void *key)
{
	const struct call_path *wanted = key;
	const struct call_path *path = &weft_runtime.arena->calls.paths[number % CALL_PATHS];

	return path->site == wanted->site && path->parent == wanted->parent;
}

static uint32_t *path_children(uint32_t number)
{
	return weft_runtime.arena->calls.path_children[number % CALL_PATHS];
}

static uint32_t path_add(const void *key)
{
	const struct call_path *wanted = key;
	struct arena_calls *calls = &weft_runtime.arena->calls;
	uint32_t number = uatomic_read(&calls->paths_used) < CALL_PATHS - 1
				  ? uatomic_add_return(&calls->paths_used, 1)
				  : 0;

	if (number - 1 >= CALL_PATHS - 1)
		return 0;
	calls->paths[number] =
		call_path_make(calls->paths, wanted->parent, wanted->function, wanted->site);
	return number;
}

/* Returns CALL_PATH_NONE if there is no room. */
static uint32_t find_path(const struct call_edge *edge, uint32_t from)
{
	struct arena_calls *calls = &weft_runtime.arena->calls;
	const uintptr_t frames[CALL_SITE_DEPTH] = {
		[CALL_SITE_FUNCTION] = edge->function,
		[CALL_SITE_HOOK] = edge->return_address - 1,
		[CALL_SITE_CALLER] = edge->call_site - 1,
	};
	struct call_path wanted = {
		.function = edge->function,
		.site = stack_table_intern(frames, CALL_SITE_DEPTH),
		.parent = call_path_fold(calls->paths, from, edge->function),
	};
	struct append_table table = { weft_process.path_roots, path_children, path_matches,
				      path_add };

	if (wanted.site == STACK_ID_LOST)
		return CALL_PATH_NONE;
	return append_table_find(table, (uint64_t)wanted.parent << 40 | wanted.site, &wanted) %
	       CALL_PATHS;
}

static struct call_chunk *claim_chunk(struct arena_thread *slot)
{
	struct arena *arena = weft_runtime.arena;
	int index = bitmap_claim(arena->calls.chunks_used, CALL_CHUNKS);

	if (index < 0)
		return NULL;

	struct call_chunk *chunk = &arena->calls.chunks[index];

	chunk->owner = thread_slot_index(slot);
	chunk->next = slot->calls.first_chunk;
	/* Pairs with the barrier in the drain's owned_chunk(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(slot->calls.first_chunk, index + 1);
	return chunk;
}

static struct call_tally *claim_tally(struct call_thread *thread, uint32_t from, uint32_t path)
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

static bool is_at_depth_limit(uint32_t path)
{
	uint64_t left = weft_runtime.settings.calls_depth;

	for (; path && left; left--)
		path = call_path_parent(weft_runtime.arena->calls.paths, path);
	return !left && weft_runtime.settings.calls_depth;
}

/* Returns what takes the place of the path if the call is hidden, or else CALL_PATH_NONE. */
static uint32_t find_hidden_path(const struct call_edge *edge)
{
	bool is_outermost = !edge->context || edge->context == CALL_NOT_INCLUDED;

	/* The call is beyond the depth limit, or inside one that is excluded or was lost. */
	if (edge->context & CALL_HIDDEN && !is_outermost)
		return edge->context;

	enum call_choice choice = call_filter_find(edge->function);

	if (choice == CALL_CHOICE_EXCLUDED)
		return CALL_EXCLUDED;
	if (!weft_runtime.settings.calls_include)
		return CALL_PATH_NONE;
	if (is_outermost)
		return choice == CALL_CHOICE_INCLUDED ? CALL_PATH_NONE : CALL_NOT_INCLUDED;
	return is_at_depth_limit(edge->context) ? CALL_EXCLUDED : CALL_PATH_NONE;
}

static void hide(struct call_thread *thread, struct call_edge *edge, uint32_t path)
{
	struct arena_thread_calls *shared = &thread->slot->calls;

	edge->path = path;
	edge->kind = EDGE_HIDDEN;
	edge->tally = path == CALL_LOST ? &shared->lost : &shared->outside;
}

/* Sets the edge's path, kind and tally. */
static void look_up(struct call_thread *thread, struct call_edge *edge)
{
	uint32_t hidden = find_hidden_path(edge);

	if (hidden) {
		hide(thread, edge, hidden);
		return;
	}

	uint32_t from = edge->context % CALL_PATHS;
	uint32_t path = find_path(edge, from);

	if (edge->tally && edge->path == path)
		return;
	edge->path = path;
	edge->kind = EDGE_TIMED;
	edge->tally = path ? claim_tally(thread, from, path) : NULL;
	if (!edge->tally)
		hide(thread, edge, CALL_LOST);
}

static void insert(struct call_thread *thread, struct call_edge *edge)
{
	struct call_hook hook = { edge->function, edge->call_site, 0, edge->return_address };

	*call_bucket(thread, edge->context, hook) = edge;
}

static size_t count_buckets(const struct call_thread *thread)
{
	return thread->buckets ? (size_t)thread->bucket_mask + 1 : 0;
}

static bool resize(struct call_thread *thread, size_t count)
{
	struct call_edge **old = thread->buckets;
	size_t old_count = count_buckets(thread);
	struct call_edge **buckets = call_thread_allocate(thread, count * sizeof(void *));

	if (!buckets)
		return false;
	thread->buckets = buckets;
	thread->bucket_mask = count - 1;
	for (size_t i = 0; i < old_count; i++) {
		if (old[i])
			insert(thread, old[i]);
	}
	return true;
}

bool call_edges_init(struct call_thread *thread)
{
	thread->latest = thread->base_edge.successor = &thread->base_edge;
	return resize(thread, FIRST_BUCKETS);
}

static struct call_edge *add(struct call_thread *thread, struct call_hook hook)
{
	/* The table may have failed to grow, and needs empty buckets to end its searches. */
	bool has_room = thread->edge_count < count_buckets(thread) / 2;
	struct call_edge *edge = has_room ? call_thread_allocate(thread, sizeof *edge) : NULL;

	if (!edge)
		return NULL;
	edge->function = hook.function;
	edge->call_site = hook.call_site;
	edge->return_address = hook.return_address;
	edge->context = call_frame_context(thread->top);
	edge->successor = edge;
	if (call_is_patched(hook.function, hook.return_address))
		edge->frame_size = PATCHED_FRAME_SIZE;
	insert(thread, edge);
	if (++thread->edge_count > count_buckets(thread) / BUCKETS_PER_EDGE)
		resize(thread, 2 * count_buckets(thread));
	return edge;
}

struct call_edge *call_edges_get(struct call_thread *thread, struct call_hook hook)
{
	struct call_edge *edge = call_edge_find(thread, call_frame_context(thread->top), hook);

	if (!edge)
		edge = add(thread, hook);
	if (edge && !edge->span)
		look_up(thread, edge);
	return edge;
}

void call_edge_confirm(struct call_edge *edge, const struct call_frame *top, struct call_hook hook)
{
	uintptr_t gap = top->sp - hook.sp;

	if (edge->span && gap - edge->gap < UINT32_MAX) {
		if (gap - edge->gap >= edge->span)
			edge->span = gap - edge->gap + 1;
		return;
	}

	bool is_near = edge->span && edge->gap - gap < UINT32_MAX - edge->span;

	edge->span = is_near ? edge->gap - gap + edge->span : 1;
	edge->gap = gap;
}

uint32_t call_edges_count_not_included(const struct call_thread *thread)
{
	const struct call_frame *frame = &thread->stack->base;

	while (frame != thread->top && frame->inner->edge->path == CALL_NOT_INCLUDED)
		frame = frame->inner;
	return frame->depth;
}

void call_edges_invalidate(struct call_thread *thread, bool forget_tallies)
{
	for (size_t i = 0; i < count_buckets(thread); i++) {
		struct call_edge *edge = thread->buckets[i];

		if (!edge)
			continue;
		edge->span = 0;
		if (forget_tallies)
			edge->tally = NULL;
	}
}
