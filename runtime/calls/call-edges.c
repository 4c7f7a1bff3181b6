/* A thread's hash table of the calls that it has made, with their paths and tallies. */
#include "runtime/calls/call-filter.h"
#include "runtime/calls/call-thread.h"

#define FIRST_BUCKETS 256
#define BUCKETS_PER_EDGE 4

/* No two stack pointers are this far apart. */
#define GAP_UNKNOWN 1

static bool is_at_depth_limit(uint32_t path)
{
	uint64_t limit = weft_runtime.settings.calls_depth;

	return limit && call_tables_path_reaches(path, limit);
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
	uint32_t path = call_tables_find_path(edge, from);

	if (path && edge->path == path)
		return;
	edge->path = path;
	edge->kind = thread->mode == CALLS_TICK ? EDGE_SAMPLED : EDGE_TIMED;
	edge->tally = path ? call_tables_claim_tally(thread, from, path) : NULL;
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
	edge->gap = GAP_UNKNOWN;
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
		edge->gap = GAP_UNKNOWN;
		/* A hook that a signal handler has interrupted may still use the edge's tally. */
		if (forget_tallies)
			hide(thread, edge, CALL_EXCLUDED);
	}
}
