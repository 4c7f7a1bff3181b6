/* Writes the JSON of locks, other waits, deadlocks and inversions. */
#include "analysis/subjects/locks/internal-locks.h"

/* The most rows that the HTML page has in each list. */
#define PAGE_LOCKS 1000
#define PAGE_LOCKS_IN_FULL 40
#define PAGE_ROWS_IN_FULL 40 /* Holders, waiters and sites of a lock that is in full. */
#define PAGE_ROWS_BRIEF 3    /* The same, of any later lock. */
#define PAGE_HOLDER_ROWS 4   /* Waiters and chains of a holder. */
#define PAGE_HOSTS 100
#define PAGE_CYCLES 50     /* Deadlocks, and inversions. */
#define PAGE_CYCLE_ROWS 64 /* Threads, holds and orders in one of those. */

static void put_mode(json_object *object, bool reader)
{
	put_text(object, "mode", reader ? "read" : "exclusive");
}

static json_object *convert_waiter(JsonWriter *out, const void *item)
{
	const WaiterRow *waiter = item;
	json_object *object = json_object_new_object();

	put_number(object, "wait_ns", waiter->wait_ns);
	put_number(object, "waits", waiter->waits);
	put_mode(object, waiter->reader);
	put_flag(object, "after_condition", waiter->retakes);
	put_stack_and_threads(out, object, waiter->stack, &waiter->threads);
	return object;
}

static json_object *convert_pairing(JsonWriter *out, const void *item)
{
	const Pairing *pairing = item;
	json_object *object = json_object_new_object();

	put_number(object, "wait_ns", pairing->wait_ns);
	put_mode(object, pairing->waiter->reader);
	put_stack_and_threads(out, object, pairing->waiter->stack, &pairing->waiter->threads);
	return object;
}

static json_object *convert_chain(JsonWriter *out, const void *item)
{
	const ChainRow *chain = item;
	json_object *object = json_object_new_object();
	json_object *root = json_object_new_object();

	put_number(object, "wait_ns", chain->wait_ns);
	put_text(object, "lock", chain->lock);
	put_text(object, "root_lock", chain->root_lock);
	put_stack_and_threads(out, root, chain->root, &chain->threads);
	put(object, "root", root);
	return object;
}

static void put_tally(const JsonWriter *out, json_object *object, const Tally *tally)
{
	/* A hold may have begun before the selected time. The page shows it all the same. */
	bool has_holds = tally->acquisitions || (out->is_page && tally->holds.sum);
	json_object *holds = has_holds ? json_object_new_object() : NULL;

	if (holds) {
		put_number(holds, "acquisitions", tally->acquisitions);
		put_number(holds, "hold_ns", tally->holds.sum);
		put_number(holds, "p99_ns", histogram_percentile(&tally->holds, 99));
		put_number(holds, "longest_ns", tally->holds.max);
	}
	put_number(object, "failed_tries", tally->failed_tries);
	put(object, "holds", holds);
}

static json_object *convert_site(JsonWriter *out, const void *item)
{
	const SiteRow *site = item;
	json_object *object = json_object_new_object();

	put(object, "stack", convert_frames(out, site->stack));
	put_tally(out, object, &site->tally);
	return object;
}

static json_object *convert_holder(JsonWriter *out, const void *item)
{
	const HolderRow *holder = item;
	unsigned limit = json_limit(out, PAGE_HOLDER_ROWS);
	json_object *object = json_object_new_object();

	put_text(object, "kind", cause_kind_name(holder->kind));
	put_mode(object, holder->reader);
	put_number(object, "blame_ns", holder->blame_ns);
	put_stack_and_threads(out, object, holder->stack, &holder->threads);
	put(object, "acquired_at", convert_frames(out, holder_row_site(holder)));
	put_text(object, "released_by",
		 holder->kind == CAUSE_THREAD ? release_name(holder->release) : NULL);
	put(object, "released_at", convert_frames(out, holder->released_at));
	put_first(out, object, "waiters", holder->pairings, limit, convert_pairing);
	put_first(out, object, "chains", holder->chains, limit, convert_chain);
	for_each_element(const HolderDetail *, detail, holder->details)
		put(object, detail->kind->json_key,
		    detail->data ? detail->kind->convert(out, detail->data) : NULL);
	return object;
}

static json_object *convert_part(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const LockPart *part = item;
	json_object *object = json_object_new_object();

	put_process(object, part->process);
	put_address(object, "address", part->address);
	put_number(object, "count", part->count);
	put_number(object, "wait_ns", part->wait_ns);
	put_number(object, "waits", part->waits);
	put_number(object, "p99_ns", part->p99_ns);
	put_number(object, "longest_ns", part->longest_ns);
	return object;
}

static void put_location(JsonWriter *out, json_object *object, const LockRow *lock)
{
	if (lock->parts->len == 1) {
		put_process(object, lock->process);
		put_address(object, "address", lock->address);
	} else {
		put(object, "host", NULL);
		put(object, "pid", NULL);
		put(object, "address", NULL);
	}
	put_first(out, object, "hosts", lock->parts, json_limit(out, PAGE_HOSTS), convert_part);
}

static json_object *convert_worst_wait(JsonWriter *out, const void *item)
{
	const WorstWaitRow *wait = item;
	json_object *object = json_object_new_object();
	json_object *holder = wait->holder_stack ? json_object_new_object() : NULL;

	put_number(object, "start_ns", wait->began_ns);
	put_number(object, "wait_ns", wait->wait_ns);
	put_flag(object, "timed_out", wait->timed_out);
	put_flag(object, "unfinished", wait->unfinished);
	put(object, "thread", convert_thread(&wait->thread));
	put_stack(out, object, wait->stack);
	if (holder) {
		put(holder, "thread", wait->holder.tid ? convert_thread(&wait->holder) : NULL);
		put_stack(out, holder, wait->holder_stack);
	}
	put(object, "holder", holder);
	return object;
}

static json_object *convert_histogram(const Histogram *histogram)
{
	g_autoptr(GArray) bins = histogram_bins(histogram);
	json_object *list = json_object_new_array();

	for_each_element(const HistogramBin *, bin, bins) {
		json_object *object = json_object_new_object();

		put_number(object, "from_ns", bin->from);
		put_number(object, "to_ns", bin->to);
		put_number(object, "waits", bin->count);
		json_object_array_add(list, object);
	}
	return list;
}

static bool is_shown_in_full(const GPtrArray *rows, const LockRow *lock)
{
	for (unsigned i = 0; i < MIN(rows->len, PAGE_LOCKS_IN_FULL); i++) {
		if (rows->pdata[i] == lock)
			return true;
	}
	return false;
}

static json_object *convert_lock_row(JsonWriter *out, const void *item)
{
	const LockRow *lock = item;
	const LockProfile *locks = lock_profile(out->profile);
	bool in_full = is_shown_in_full(locks->locks, lock) || is_shown_in_full(locks->waits, lock);
	unsigned limit = json_limit(out, in_full ? PAGE_ROWS_IN_FULL : PAGE_ROWS_BRIEF);
	json_object *object = json_object_new_object();

	put_text(object, "name", lock->name);
	put_text(object, "kind", wait_kind_of(lock->kind)->name);
	put_flag(object, "shared", lock->shared);
	put_number(object, "count", lock->count);
	put_flag(object, "count_is_minimum", lock->count_is_minimum);
	put_text(object, "file", lock->file);
	put_known(object, "line", lock->line);
	put_text(object, "born", origin_kind_name(lock->origin_kind));
	put(object, "born_at", convert_frames(out, lock->origin_site));
	put_location(out, object, lock);
	put_number(object, "wait_ns", lock->wait_ns);
	put_number(object, "waits", lock->waits);
	put_number(object, "unfinished_waits", lock->unfinished);
	put_number(object, "timeouts", lock->timeouts);
	put_number(object, "p99_ns", lock->p99_ns);
	put_number(object, "longest_ns", lock->longest_ns);
	put_first(out, object, "holders", lock->holders, limit, convert_holder);
	put_first(out, object, "waiters", lock->waiters, limit, convert_waiter);
	put_tally(out, object, &lock->tally);
	put_first(out, object, "sites", lock->sites, limit, convert_site);
	if (lock == locks->chosen) {
		put(object, "histogram", convert_histogram(&lock->durations));
		put_top(out, object, "worst_waits", lock->worst_waits, convert_worst_wait);
	}
	return object;
}

/* Puts one of the lists of a deadlock or an inversion, whose @items are structs. */
static void put_cycle_rows(JsonWriter *out, json_object *object, const char *key, GArray *items,
			   Converter *convert)
{
	g_autoptr(GPtrArray) pointers = g_ptr_array_sized_new(items->len);

	for (size_t i = 0; i < items->len; i++)
		g_ptr_array_add(pointers, items->data + i * g_array_get_element_size(items));
	put_first(out, object, key, pointers, json_limit(out, PAGE_CYCLE_ROWS), convert);
}

static json_object *convert_use(JsonWriter *out, const void *item)
{
	const LockUse *use = item;
	json_object *object = json_object_new_object();

	put_text(object, "lock", use->lock);
	put_text(object, "kind", wait_kind_of(use->kind)->name);
	put_address(object, "address", use->address);
	put_mode(object, use->reader);
	put(object, "stack", convert_frames(out, use->stack));
	if (out->is_page)
		put_flag(object, "in_variable", use->in_variable);
	return object;
}

static json_object *convert_stuck(JsonWriter *out, const void *item)
{
	const StuckThread *stuck = item;
	json_object *object = convert_thread(&stuck->thread);
	json_object *wants = stuck->exited ? NULL : convert_use(out, &stuck->wants);

	if (wants)
		put_number(wants, "wait_ns", stuck->wait_ns);
	put_flag(object, "exited", stuck->exited);
	put_cycle_rows(out, object, "holds", stuck->holds, convert_use);
	put(object, "wants", wants);
	return object;
}

json_object *convert_deadlock(JsonWriter *out, const void *item)
{
	const Deadlock *deadlock = item;
	json_object *object = json_object_new_object();

	put_text(object, "kind", deadlock_kind_name(deadlock->kind));
	put_process(object, deadlock->process);
	put_first(out, object, "threads", deadlock->threads, json_limit(out, PAGE_CYCLE_ROWS),
		  convert_stuck);
	return object;
}

static json_object *convert_order(JsonWriter *out, const void *item)
{
	const LockOrder *order = item;
	json_object *object = json_object_new_object();

	put_text(object, "held", order->held.lock);
	put_text(object, "taken", order->taken.lock);
	put_address(object, "held_address", order->held.address);
	put_address(object, "taken_address", order->taken.address);
	put(object, "held_at", convert_frames(out, order->held.stack));
	put(object, "stack", convert_frames(out, order->taken.stack));
	put_flag(object, "tried", order->tried);
	put_known(object, "tid", order->tid);
	if (out->is_page) {
		put(object, "held_use", convert_use(out, &order->held));
		put(object, "taken_use", convert_use(out, &order->taken));
	}
	return object;
}

json_object *convert_inversion(JsonWriter *out, const void *item)
{
	const Inversion *inversion = item;
	json_object *object = json_object_new_object();

	put_text(object, "verdict", verdict_name(inversion->verdict));
	put_text(object, "outer_lock", inversion->outer_lock);
	put_process(object, inversion->process);
	put_cycle_rows(out, object, "orders", inversion->orders, convert_order);
	return object;
}

/* Puts the @rows, or with --lock only the chosen one, if it is among them. */
static void put_rows(JsonWriter *out, json_object *root, const char *key, GPtrArray *rows,
		     unsigned limit)
{
	const LockRow *chosen = lock_profile(out->profile)->chosen;
	GPtrArray alone = { (void **)&chosen, chosen && g_ptr_array_find(rows, chosen, NULL) };

	put_first(out, root, key, chosen ? &alone : rows, limit, convert_lock_row);
}

void lock_write_json(JsonWriter *out, json_object *root)
{
	const LockProfile *locks = lock_profile(out->profile);
	unsigned top = out->top ? out->top : UINT_MAX;
	unsigned lock_limit = MIN(top, json_limit(out, PAGE_LOCKS));
	unsigned cycle_limit = MIN(top, json_limit(out, PAGE_CYCLES));

	put_rows(out, root, "locks", locks->locks, lock_limit);
	put_rows(out, root, "waits", locks->waits, lock_limit);
	internal_locks_put(out, root);
	put_first(out, root, "deadlocks", locks->deadlocks, cycle_limit, convert_deadlock);
	put_first(out, root, "inversions", locks->inversions, cycle_limit, convert_inversion);
	if (out->is_page) {
		put_flag(root, "has_locks", locks->has_lock_events);
		put_flag(root, "has_all_locks", locks->has_all_locks);
		return;
	}
	/* An empty list would claim that nothing happened. */
	if (!locks->has_lock_events)
		put(root, "locks", NULL);
	if (!locks->has_all_locks)
		put(root, "inversions", NULL);
}
