/* Finds locks that were taken in opposite orders, and whether that could ever deadlock. */
#include "analysis/subjects/locks/graph.h"
#include "analysis/subjects/locks/image-locks.h"

static uint64_t node_of(const struct lock_identity *lock)
{
	return lock->address ^ lock->generation * UINT64_C(0x9e3779b97f4a7c15);
}

static unsigned hash_order(const void *pointer)
{
	const RawOrder *order = pointer;

	return g_int64_hash(&(uint64_t){ node_of(&order->held) * 31 + node_of(&order->taken) });
}

static gboolean orders_are_equal(const void *first, const void *second)
{
	const RawOrder *a = first;
	const RawOrder *b = second;

	return node_of(&a->held) == node_of(&b->held) && node_of(&a->taken) == node_of(&b->taken);
}

void inversions_add_order(Image *image, const RawOrder *order)
{
	ImageLocks *locks = image_locks(image);

	if (!locks->orders)
		locks->orders = g_hash_table_new_full(hash_order, orders_are_equal, g_free, NULL);
	thread_table_keep_name(image->threads, order->tid);
	g_hash_table_add(locks->orders, g_memdup2(order, sizeof *order));
}

static bool has_outer_lock(const RawOrder *order, uint64_t address)
{
	for (size_t i = 0; i < OUTER_LOCKS_MAX; i++) {
		if (order->outer_locks[i].address == address)
			return true;
	}
	return false;
}

static const RawFrame *find_common_outer_lock(const GPtrArray *cycle)
{
	const RawOrder *first = cycle->pdata[0];

	for (size_t i = 0; i < OUTER_LOCKS_MAX; i++) {
		bool common = first->outer_locks[i].address != 0;

		for (unsigned j = 1; j < cycle->len; j++)
			common = common &&
				 has_outer_lock(cycle->pdata[j], first->outer_locks[i].address);
		if (common)
			return &first->outer_locks[i];
	}
	return NULL;
}

static Verdict choose_verdict(const GPtrArray *cycle)
{
	int32_t tid = ((const RawOrder *)cycle->pdata[0])->tid;
	bool tried = false;
	bool readers = false;

	for (unsigned i = 0; i < cycle->len; i++) {
		const RawOrder *order = cycle->pdata[i];
		const RawOrder *next = cycle->pdata[(i + 1) % cycle->len];

		tried |= !!(order->taken.flags & LOCK_TRIED);
		readers |= !!(order->taken.flags & next->held.flags & LOCK_READER);
		tid = order->tid == tid ? tid : 0;
	}
	if (tried)
		return VERDICT_TRY_LOCK;
	if (find_common_outer_lock(cycle))
		return VERDICT_OUTER_LOCK;
	if (readers)
		return VERDICT_READERS;
	return tid ? VERDICT_SINGLE_THREAD : VERDICT_POSSIBLE;
}

static Inversion *describe_cycle(Image *image, const GPtrArray *cycle)
{
	Inversion *inversion = g_new(Inversion, 1);

	*inversion = (Inversion){ .verdict = choose_verdict(cycle),
				  .process = image->process,
				  .orders = g_array_new(false, false, sizeof(LockOrder)) };
	if (inversion->verdict == VERDICT_OUTER_LOCK) {
		const RawFrame *outer = find_common_outer_lock(cycle);
		struct lock_identity lock = { .address = outer->address, .module = outer->module };

		inversion->outer_lock =
			lock_naming_use(image, &lock, ORIGIN_TAKEN, STACK_ID_NONE).lock;
	}
	for_each_item(const RawOrder *, raw, cycle) {
		LockOrder order = { lock_naming_use(image, &raw->held, ORIGIN_TAKEN,
						    raw->held_site),
				    lock_naming_use(image, &raw->taken, ORIGIN_TAKEN, raw->stack),
				    raw->taken.flags & LOCK_TRIED, raw->tid };

		g_array_append_val(inversion->orders, order);
	}
	return inversion;
}

/*
 * One mistake in the code inverts every pair of objects that the code is run on. This tells the
 * first such inversion from its repeats. A cycle may start at any of its orders, so they are
 * sorted.
 */
static bool is_first_of_kind(GHashTable *seen, const Inversion *inversion)
{
	g_autoptr(GString) key = g_string_new(verdict_name(inversion->verdict));
	GList *orders = NULL;

	for_each_element(const LockOrder *, order, inversion->orders) {
		const Stack *held = order->held.stack;

		orders = g_list_prepend(
			orders, g_strdup_printf(" %p %p %p %p",
						(const void *)held->frames[stack_first_own(held)],
						(const void *)order->taken.stack,
						order->held.base_name, order->taken.base_name));
	}
	for (orders = g_list_sort(orders, (GCompareFunc)g_strcmp0); orders;
	     orders = g_list_delete_link(orders, orders)) {
		g_string_append(key, orders->data);
		g_free(orders->data);
	}
	return g_hash_table_add(seen, g_strdup(key->str));
}

static bool is_selected(const Image *image, const GPtrArray *cycle)
{
	for_each_item(const RawOrder *, order, cycle) {
		ThreadName thread = thread_table_name(image->threads, order->tid);

		if (!order->tid || filter_has_thread(&image->filter, &thread))
			return true;
	}
	return false;
}

static int compare_orders(const void *first, const void *second)
{
	const RawOrder *a = first;
	const RawOrder *b = second;

	if (a->held.address != b->held.address)
		return a->held.address < b->held.address ? -1 : 1;
	/*
	 * The highest address goes first, which gives the shortest cycle through an array of locks
	 * that are taken in a row.
	 */
	return (a->taken.address < b->taken.address) - (a->taken.address > b->taken.address);
}

void inversions_find(Image *image)
{
	if (!image_locks(image)->orders)
		return;

	g_autoptr(GList) orders =
		g_list_sort(g_hash_table_get_keys(image_locks(image)->orders), compare_orders);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(Graph) graph = graph_new();

	/*
	 * Try-locks are added last, so that a harmless cycle cannot use up an edge that a dangerous
	 * one needs.
	 */
	for (int tried = 0; tried <= 1; tried++) {
		for (const GList *link = orders; link; link = link->next) {
			RawOrder *order = link->data;

			if (!!(order->taken.flags & LOCK_TRIED) == tried)
				graph_add(graph, node_of(&order->held), node_of(&order->taken),
					  order);
		}

		g_autoptr(GPtrArray) cycles = graph_take_cycles(graph);

		for_each_item(const GPtrArray *, cycle, cycles) {
			Inversion *inversion = describe_cycle(image, cycle);

			if (is_selected(image, cycle) && is_first_of_kind(seen, inversion))
				g_ptr_array_add(lock_profile(image->profile)->inversions,
						inversion);
			else
				inversion_free(inversion);
		}
	}
}

void inversion_free(Inversion *inversion)
{
	g_array_unref(inversion->orders);
	g_free(inversion);
}
