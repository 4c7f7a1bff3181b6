/*
 * Writes the grids by which the page narrows its figures to a range of time or to some threads.
 *
 * The subjects keep only sums, so the grids are made from the activity store. A grid is used only
 * if it adds up to the figures that it stands for. Otherwise the page says that it cannot narrow
 * them.
 */
#include "analysis/html/page.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/subjects/path/path-profile.h"
#include "analysis/subjects/threads/threads-profile.h"

#define GRID_CELLS 120000

/* The part of the figures that a grid may lack, or have under other keys. */
#define MISFIT_MAX 0.02
#define MISFIT_MAX_CPU 0.2

struct filler {
	Page *page;
	const Profile *profile;
	TimeGrid *grid;
	/* By key, the time that the grid has, and the time that the page's own figures have. */
	uint64_t *added_ns;
	uint64_t *expected_ns;
	size_t keys;

	const ThreadLife *thread; /* The thread whose slices are being visited. */
	SliceVisitor *visit;
	GHashTable *known_keys; /* For a metric, by stack. For the pools, by Pool. */
	const CostTree *tree;
	int64_t blamed_ns; /* The wait that is being visited has been blamed up to here. */
};

static struct filler filler_new(Page *page, size_t keys)
{
	return (struct filler){
		.page = page,
		.profile = page->writer.profile,
		.grid = time_grid_new(page->lanes->length_ns, page_limit(page, GRID_CELLS)),
		.added_ns = g_new0(uint64_t, keys),
		.expected_ns = g_new0(uint64_t, keys),
		.keys = keys,
		.known_keys = g_hash_table_new(NULL, NULL),
	};
}

static json_object *filler_finish(struct filler *filler, double misfit_max)
{
	g_autoptr(TimeGrid) grid = filler->grid;
	double added = 0, expected = 0, common = 0;

	for (size_t key = 0; key < filler->keys; key++) {
		added += (double)filler->added_ns[key];
		expected += (double)filler->expected_ns[key];
		common += (double)MIN(filler->added_ns[key], filler->expected_ns[key]);
	}
	g_free(filler->added_ns);
	g_free(filler->expected_ns);
	g_hash_table_unref(filler->known_keys);
	return common >= (1 - misfit_max) * MAX(added, expected) ? page_convert_grid(grid) : NULL;
}

static void add_time(const struct filler *filler, unsigned key, int64_t from_ns, int64_t to_ns)
{
	Lanes *lanes = filler->page->lanes;
	uint64_t from = lanes_time(lanes, from_ns);
	uint64_t to = MAX(from, lanes_time(lanes, to_ns));

	time_grid_add(filler->grid, key, lanes_position(lanes, filler->thread), from, to);
	filler->added_ns[key] += to - from;
}

static void visit_if_under(const Slice *slice, void *data)
{
	struct filler *filler = data;

	if (threads_slice_under(filler->profile, filler->thread, slice) == UNDER_YES)
		filler->visit(slice, filler);
}

static void visit_slices(struct filler *filler, SliceVisitor *visit)
{
	bool has_under = filler->profile->under && threads_profile(filler->profile);

	filler->visit = visit;
	for_each_item(const ThreadLife *, thread, activity_threads(filler->profile)) {
		filler->thread = thread;
		if (thread->is_selected)
			activity_visit(filler->profile, thread, thread->began_ns, thread->ended_ns,
				       has_under ? visit_if_under : visit, filler);
	}
}

/* A stack's key is twice its node's position. It is one more if the stack goes on, merged. */
static unsigned key_of(const struct filler *filler, const Stack *stack)
{
	void *key;
	bool is_whole;

	if (!g_hash_table_lookup_extended(filler->known_keys, stack, NULL, &key)) {
		const CostNode *node = cost_tree_find(filler->tree, stack, &is_whole);

		key = GUINT_TO_POINTER(2 * node->position + !is_whole);
		g_hash_table_insert(filler->known_keys, (void *)stack, key);
	}
	return GPOINTER_TO_UINT(key);
}

static void add_cost(const struct filler *filler, const Stack *stack, int64_t from_ns,
		     int64_t to_ns)
{
	if (stack)
		add_time(filler, key_of(filler, stack), from_ns, to_ns);
}

static void add_thread_time(const Slice *slice, void *data)
{
	const struct filler *filler = data;

	add_cost(filler, threads_metric_stack(filler->profile, filler->tree->metric, slice),
		 slice->from_ns, slice->to_ns);
}

static void add_cpu_time(const Slice *slice, void *filler)
{
	if (slice->state == STATE_RUNNING && !(slice->flags & SLICE_NEXT_STACK))
		add_cost(filler, slice->stack, slice->from_ns, slice->to_ns);
}

/* Whether the slice belongs to the waits that the lock subject's metric adds up. */
static bool is_in_metric(const struct filler *filler, const Slice *slice)
{
	const Metric *metric = filler->tree->metric;

	if (metric == &lock_wait_metric || metric == &lock_blame_metric)
		return slice_waits_for_lock(slice);
	return slice->flags & SLICE_IN_WAIT && slice->object && slice->object->row &&
	       !wait_kind_has_holder(slice->kind);
}

static void add_wait(const Slice *slice, void *filler)
{
	if (is_in_metric(filler, slice))
		add_cost(filler, slice->stack, slice->from_ns, slice->to_ns);
}

static void blame_wake_up(struct filler *filler, int64_t to_ns)
{
	if (to_ns > filler->blamed_ns)
		add_cost(filler, stacks_label(filler->profile->stacks, "[wake-up]"),
			 filler->blamed_ns, to_ns);
	filler->blamed_ns = MAX(filler->blamed_ns, to_ns);
}

static void blame_hold(const Hold *hold, void *data)
{
	struct filler *filler = data;

	blame_wake_up(filler, hold->from_ns);
	add_cost(filler, hold->stack, filler->blamed_ns, hold->to_ns);
	filler->blamed_ns = MAX(filler->blamed_ns, hold->to_ns);
}

/* A wait that has no holder is blamed on its waker until that acted, or else on its deadline. */
static void blame_waker(struct filler *filler, const Slice *slice)
{
	bool timed_out = slice->flags & SLICE_TIMED_OUT;
	const char *label = timed_out      ? "[time-out]"
			    : slice->waker ? "[thread exit]"
					   : LABEL_UNKNOWN;
	Hold until_woken = {
		.from_ns = slice->from_ns,
		.to_ns = CLAMP(slice->woken_ns ?: slice->to_ns, slice->from_ns, slice->to_ns),
		.stack = slice->waker_stack ?: stacks_label(filler->profile->stacks, label),
	};

	blame_hold(&until_woken, filler);
}

static void add_blame(const Slice *slice, void *data)
{
	struct filler *filler = data;

	if (!is_in_metric(filler, slice))
		return;
	filler->blamed_ns = slice->from_ns;
	if (slice_waits_for_lock(slice) && !(slice->flags & SLICE_SUMMED))
		activity_visit_holds(filler->profile, slice, blame_hold, filler);
	else
		blame_waker(filler, slice);
	blame_wake_up(filler, slice->to_ns);
}

static void add_critical_time(const PathPiece *piece, void *data)
{
	struct filler *filler = data;

	filler->thread = piece->thread;
	add_cost(filler, piece->step.stack, piece->from_ns, piece->to_ns);
}

/* Adds nothing for a metric that the store does not have, such as the heap's. */
static void add_metric(struct filler *filler, const Metric *metric)
{
	if (metric->subject == &threads_subject)
		visit_slices(filler, add_thread_time);
	else if (metric->subject == &cpu_subject)
		visit_slices(filler, add_cpu_time);
	else if (metric == &lock_wait_metric || metric == &other_wait_metric)
		visit_slices(filler, add_wait);
	else if (metric == &lock_blame_metric || metric == &other_blame_metric)
		visit_slices(filler, add_blame);
	else if (metric == &critical_time_metric)
		path_visit(filler->profile, path_profile(filler->profile)->path, add_critical_time,
			   filler);
}

json_object *page_convert_metric_grid(Page *page, const CostTree *tree)
{
	if (!tree->root.total)
		return NULL;

	struct filler filler = filler_new(page, 2 * ((size_t)tree->nodes->len + 1));

	filler.tree = tree;
	for_each_item(const CostNode *, node, tree->nodes) {
		if (node->position)
			filler.expected_ns[2 * (size_t)node->position] = node->self;
		else if (node->parent->position || node->parent == &tree->root)
			filler.expected_ns[2 * (size_t)node->parent->position + 1] += node->total;
	}
	add_metric(&filler, tree->metric);
	/* The store spreads the kernel's count of running time over the samples. */
	return filler_finish(&filler,
			     tree->metric->subject == &cpu_subject ? MISFIT_MAX_CPU : MISFIT_MAX);
}

static void add_to_lock(const Slice *slice, void *data)
{
	const struct filler *filler = data;
	int position = page_lock_position(filler->page, slice->object);

	if (slice->flags & SLICE_IN_WAIT && position >= 0)
		add_time(filler, position, slice->from_ns, slice->to_ns);
}

/* A key is a position among the locks and other waits. */
json_object *page_convert_lock_grid(Page *page)
{
	struct filler filler = filler_new(page, g_hash_table_size(page->lock_positions));

	for_each_key(const LockRow *, row, page->lock_positions)
		filler.expected_ns[page_lock_position(page, &(WaitObject){ .row = row })] =
			row->wait_ns;
	visit_slices(&filler, add_to_lock);
	return filler_finish(&filler, MISFIT_MAX);
}

static void add_to_pool(const Slice *slice, void *data)
{
	const struct filler *filler = data;
	const Pool *pool = threads_pool_of(filler->profile, filler->thread);
	StretchKind kind =
		lanes_kind_of(filler->page->lanes, filler->profile, filler->thread, slice);
	void *first_key;

	if (g_hash_table_lookup_extended(filler->known_keys, pool, NULL, &first_key))
		add_time(filler, GPOINTER_TO_UINT(first_key) + kind, slice->from_ns, slice->to_ns);
}

/* A key is a pool's position times STRETCH_KINDS, plus a StretchKind. */
json_object *page_convert_pool_grid(Page *page)
{
	const ThreadsProfile *threads = threads_profile(page->writer.profile);

	if (!threads)
		return NULL;

	struct filler filler = filler_new(page, (size_t)threads->pools->len * STRETCH_KINDS);

	for_each_item(Pool *, pool, threads->pools) {
		unsigned first_key = pool_index * STRETCH_KINDS;

		g_hash_table_insert(filler.known_keys, pool, GUINT_TO_POINTER(first_key));
		for (StretchKind kind = 0; kind <= STRETCH_UNEXPLAINED; kind++)
			filler.expected_ns[first_key + kind] = page_split_part(&pool->split, kind);
	}
	visit_slices(&filler, add_to_pool);
	return filler_finish(&filler, MISFIT_MAX);
}
