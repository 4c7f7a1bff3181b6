#include "analysis/findings/holding.h"

#include <string.h>

#include "analysis/subjects/locks/holder-activity.h"

static const LockRow *lock_of(enum lock_kind kind, const WaitObject *object)
{
	return object && wait_kind_has_holder(kind) ? object->row : NULL;
}

static const PathLink *find_lock_link(const PathLink *link)
{
	while (link && !lock_of(link->kind, link->object))
		link = link->parent;
	return link;
}

const LockRow *step_lock(const PathStep *step)
{
	const PathLink *link = find_lock_link(step->link);

	return lock_of(step->kind, step->object) ?: link ? link->object->row : NULL;
}

static bool is_allocator(const Frame *frame)
{
	static const char *const libraries[] = { "libjemalloc", "libtcmalloc", "libmimalloc",
						 NULL };
	static const char *const words[] = { "malloc",   "calloc",       "realloc",
					     "memalign", "operator new", "operator delete" };
	const char *function = frame->place.function;

	if (frame_is_in(frame, libraries))
		return true;
	if (!function || !frame->is_system)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		if (strstr(function, words[i]))
			return true;
	}
	return g_str_has_suffix(function, "free");
}

static bool is_allocating(const Stack *stack)
{
	for (size_t i = 0; stack && i <= stack_first_own(stack); i++) {
		if (is_allocator(stack->frames[i]))
			return true;
	}
	return false;
}

/* A call that copies data counts as I/O, whether or not it blocks. */
static Doing classify(ThreadState state, enum lock_kind kind, const Stack *stack)
{
	if (state == STATE_RUNNABLE)
		return DOING_RUNNABLE;
	if (kind < LOCK_KINDS && wait_kind_of(kind)->group == WAIT_GROUP_IO &&
	    kind != WAIT_PAGE_FAULT)
		return DOING_IO;
	if (kind == WAIT_SLEEP)
		return state == STATE_BLOCKED ? DOING_SLEEP : DOING_WORK;
	if (is_allocating(stack))
		return DOING_ALLOCATION;
	return state == STATE_BLOCKED ? DOING_WAIT : DOING_WORK;
}

static void add_doing(Holding *holding, Doing doing, DoingTime part)
{
	DoingTime *time = &holding->doings[doing];
	uint64_t ns = time->ns + part.ns;
	bool has_others = time->has_other_objects ||
			  (time->object && part.object && !g_str_equal(time->object, part.object));

	if (part.ns > time->largest_ns) {
		*time = part;
		time->largest_ns = part.ns;
	}
	time->ns = ns;
	time->has_other_objects = has_others;
	holding->total_ns += part.ns;
}

/*
 * The start and end of a block that was only sampled are uncertain, so one that came just before a
 * hold may seem to lie in it. It counts only if it happened inside the holder's function.
 */
static bool is_plausible(ThreadState state, bool is_sampled, const Stack *stack,
			 const Stack *holder)
{
	if (state != STATE_BLOCKED || !is_sampled || !stack || !holder ||
	    !own_frame(holder)->place.function)
		return state != STATE_UNEXPLAINED;
	for (size_t i = 0; i < stack->depth; i++) {
		if (frame_same_function(stack->frames[i], own_frame(holder)))
			return true;
	}
	return false;
}

static void add_cost(Holding *holding, const PathCost *cost)
{
	const PathStep *step = &cost->step;
	const PathLink *link = find_lock_link(step->link);
	const Stack *stack = step->flags & SLICE_NEXT_STACK ? NULL : step->stack;

	holding->path_ns += cost->ns;
	if (lock_of(step->kind, step->object)) {
		/* The path ends at the lock itself, which was free or whose holder is unknown. */
		if (step_state(step) == STATE_RUNNABLE)
			add_doing(holding, DOING_RUNNABLE, (DoingTime){ .ns = cost->ns });
		return;
	}
	holding->link = holding->link ?: link;
	if (link != step->link) {
		const PathLink *wait = step->link;

		while (wait->parent != link)
			wait = wait->parent;
		add_doing(holding, classify(STATE_BLOCKED, wait->kind, NULL),
			  (DoingTime){ cost->ns, 0, link->waker_stack, wait->stack,
				       object_name(wait->object), .kind = wait->kind });
	} else if (is_plausible(step->state, step->flags & SLICE_SAMPLED, stack,
				link->waker_stack)) {
		add_doing(holding, classify(step_state(step), step->kind, stack),
			  (DoingTime){ cost->ns, 0, link->waker_stack, stack,
				       object_name(step->object), .kind = step->kind });
	}
}

GHashTable *holdings_on_path(const Finder *finder)
{
	GHashTable *holdings = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	if (!finder->path)
		return holdings;
	for_each_item(const PathCost *, cost, finder->path->costs) {
		const LockRow *row = step_lock(&cost->step);

		if (!row)
			continue;
		if (!g_hash_table_contains(holdings, row))
			g_hash_table_insert(holdings, (void *)row,
					    g_memdup2(&(Holding){ .row = row }, sizeof(Holding)));

		Holding *holding = g_hash_table_lookup(holdings, row);

		add_cost(holding, cost);
		holding->unknown_ns = holding->path_ns - holding->total_ns;
	}
	return holdings;
}

void holding_count_all_waits(Holding *holding)
{
	memset(holding->doings, 0, sizeof holding->doings);
	holding->total_ns = 0;
	for_each_item(const HolderRow *, holder, holding->row->holders) {
		const HolderActivity *activity = holder_activity(holder);

		if (holder->kind == CAUSE_WAKE_UP)
			add_doing(holding, DOING_RUNNABLE, (DoingTime){ .ns = holder->blame_ns });
		if (!activity)
			continue;
		for_each_item(const HolderActivityRow *, row, activity->rows) {
			if (is_plausible(row->state, row->is_sampled, row->stack, holder->stack))
				add_doing(holding, classify(row->state, row->kind, row->stack),
					  (DoingTime){ row->ns, 0, holder->stack, row->stack,
						       row->object, .kind = row->kind });
		}
	}
	holding->unknown_ns = holding->row->wait_ns - MIN(holding->row->wait_ns, holding->total_ns);
}
