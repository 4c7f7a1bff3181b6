/* The page's locks, deadlocks and inversions. */
#include "analysis/html/page.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/locks/lock-profile.h"

#define LOCKS_LISTED 1000
#define LOCKS_IN_FULL 40 /* These get ROWS_IN_FULL of each kind, the others ROWS_BRIEF. */
#define ROWS_IN_FULL 40
#define ROWS_BRIEF 3
#define DETAILS_LISTED 4
#define PARTS_LISTED 100
#define THREADS_NAMED 3
#define FINDINGS_LISTED 50
#define STEPS_LISTED 64

static GPtrArray *point_into(const GArray *array)
{
	GPtrArray *pointers = g_ptr_array_sized_new(array->len);
	size_t size = g_array_get_element_size((GArray *)array);

	for (unsigned i = 0; i < array->len; i++)
		g_ptr_array_add(pointers, array->data + i * size);
	return pointers;
}

static json_object *convert_thread_name(Page *page, const ThreadName *thread)
{
	json_object *object = json_object_new_object();

	put_number(object, "tid", thread->tid);
	page_put_text(page, object, "name", thread->name);
	return object;
}

/* Some time, and the stack and the threads that it belongs to. */
static json_object *new_share(Page *page, uint64_t ns, const Stack *stack, const ThreadSet *set)
{
	json_object *object = json_object_new_object();
	json_object *threads = json_object_new_array_ext(THREADS_NAMED);

	for (unsigned i = 0; set->count <= THREADS_NAMED && i < set->count; i++)
		json_object_array_add(threads, convert_thread_name(page, &set->threads[i]));
	put_number(object, "ns", ns);
	page_put_stack(page, object, "stack", stack);
	put(object, "threads", threads);
	put_number(object, "threadCount", set->count);
	put_flag(object, "moreThreads", set->overflowed);
	return object;
}

static json_object *convert_waiter(Page *page, const void *item)
{
	const WaiterRow *waiter = item;
	json_object *object = new_share(page, waiter->wait_ns, waiter->stack, &waiter->threads);

	put_flag(object, "reader", waiter->reader);
	put_number(object, "waits", waiter->waits);
	return object;
}

static json_object *convert_pairing(Page *page, const void *item)
{
	const Pairing *pairing = item;
	const WaiterRow *waiter = pairing->waiter;
	json_object *object = new_share(page, pairing->wait_ns, waiter->stack, &waiter->threads);

	put_flag(object, "reader", waiter->reader);
	return object;
}

static json_object *convert_chain(Page *page, const void *item)
{
	const ChainRow *chain = item;
	json_object *object = new_share(page, chain->wait_ns, chain->root, &chain->threads);

	page_put_text(page, object, "lock", chain->lock);
	page_put_text(page, object, "rootLock", chain->root_lock);
	return object;
}

static void put_allocated(Page *page, json_object *holder, const HeapUnderLock *under)
{
	if (!under || !under->shares->len)
		return;

	json_object *object = json_object_new_object();

	put_number(object, "count", under->count.value);
	put_number(object, "bytes", under->bytes.value);
	page_put_stack(page, object, "stack", ((const HeapShare *)under->shares->pdata[0])->stack);
	put(holder, "allocated", object);
}

static json_object *convert_holder(Page *page, const void *item)
{
	const HolderRow *holder = item;
	json_object *object = new_share(page, holder->blame_ns, holder->stack, &holder->threads);
	unsigned limit = page_limit(page, DETAILS_LISTED);

	put_text(object, "kind", party_kind_name(holder->kind));
	put_flag(object, "reader", holder->reader);
	page_put_stack(page, object, "lockedAt", holder_row_site(holder));
	put_text(object, "releasedBy", release_name(holder->release));
	page_put_stack(page, object, "releasedAt", holder->released_at);
	put_allocated(page, object, *holder_row_detail(holder, &heap_allocated_detail));
	page_put_rows(page, object, "waiters", holder->pairings, limit, convert_pairing);
	page_put_rows(page, object, "chains", holder->chains, limit, convert_chain);
	return object;
}

static void put_tally(json_object *object, const Tally *tally)
{
	put_number(object, "taken", tally->acquisitions);
	put_number(object, "heldNs", tally->holds.sum);
	put_number(object, "longestHoldNs", tally->holds.max);
	put_number(object, "failedTries", tally->failed_tries);
}

static json_object *convert_site(Page *page, const void *item)
{
	const SiteRow *site = item;
	json_object *object = json_object_new_object();

	page_put_stack(page, object, "stack", site->stack);
	put_tally(object, &site->tally);
	return object;
}

static json_object *convert_part(Page *page, const void *item)
{
	const LockPart *part = item;
	json_object *object = json_object_new_object();

	page_put_text(page, object, "process", part->process->label);
	put_number(object, "ns", part->wait_ns);
	return object;
}

static bool is_among_first(const GPtrArray *rows, const LockRow *lock)
{
	for (unsigned i = 0; i < MIN(rows->len, LOCKS_IN_FULL); i++) {
		if (rows->pdata[i] == lock)
			return true;
	}
	return false;
}

static json_object *convert_lock(Page *page, const void *item)
{
	const LockRow *lock = item;
	bool in_full = is_among_first(lock_profile(page->profile)->locks, lock) ||
		       is_among_first(lock_profile(page->profile)->waits, lock);
	unsigned limit = page_limit(page, in_full ? ROWS_IN_FULL : ROWS_BRIEF);
	json_object *object = json_object_new_object();

	page_put_text(page, object, "name", lock->name);
	put_text(object, "kind", wait_kind_of(lock->kind)->name);
	put_flag(object, "held", wait_kind_has_holder(lock->kind));
	put_flag(object, "shared", lock->shared);
	put_number(object, "count", lock->count);
	put_flag(object, "countIsMinimum", lock->count_is_minimum);
	page_put_rows(page, object, "parts", lock->parts, page_limit(page, PARTS_LISTED),
		      convert_part);
	page_put_text(page, object, "file", lock->file);
	put_number(object, "line", lock->line);
	put_text(object, "born", origin_kind_name(lock->origin_kind));
	page_put_stack(page, object, "bornAt", lock->origin_site);
	put_number(object, "ns", lock->wait_ns);
	put_number(object, "waits", lock->waits);
	put_number(object, "unfinished", lock->unfinished);
	put_number(object, "timeouts", lock->timeouts);
	put_number(object, "p99Ns", lock->p99_ns);
	put_number(object, "longestNs", lock->longest_ns);
	put_tally(object, &lock->tally);
	page_put_rows(page, object, "holders", lock->holders, limit, convert_holder);
	page_put_rows(page, object, "waiters", lock->waiters, limit, convert_waiter);
	page_put_rows(page, object, "sites", lock->sites, limit, convert_site);
	return object;
}

static json_object *convert_use(Page *page, const void *item)
{
	const LockUse *use = item;
	json_object *object = json_object_new_object();

	page_put_text(page, object, "lock", use->lock);
	put_text(object, "kind", wait_kind_of(use->kind)->name);
	if (!use->in_variable)
		put_address(object, "address", use->address);
	put_flag(object, "reader", use->reader);
	page_put_stack(page, object, "stack", use->stack);
	return object;
}

static json_object *convert_stuck(Page *page, const void *item)
{
	const StuckThread *stuck = item;
	json_object *object = convert_thread_name(page, &stuck->thread);
	g_autoptr(GPtrArray) holds = point_into(stuck->holds);

	page_put_rows(page, object, "holds", holds, page_limit(page, STEPS_LISTED), convert_use);
	put(object, "wants", stuck->exited ? NULL : convert_use(page, &stuck->wants));
	put_number(object, "ns", stuck->wait_ns);
	return object;
}

static json_object *convert_deadlock(Page *page, const void *item)
{
	const Deadlock *deadlock = item;
	json_object *object = json_object_new_object();

	put_text(object, "kind", deadlock_kind_name(deadlock->kind));
	page_put_text(page, object, "process", deadlock->process->label);
	page_put_rows(page, object, "threads", deadlock->threads, page_limit(page, STEPS_LISTED),
		      convert_stuck);
	return object;
}

static json_object *convert_order(Page *page, const void *item)
{
	const LockOrder *order = item;
	json_object *object = json_object_new_object();

	put(object, "held", convert_use(page, &order->held));
	put(object, "taken", convert_use(page, &order->taken));
	put_flag(object, "tried", order->tried);
	put_number(object, "tid", order->tid);
	return object;
}

static json_object *convert_inversion(Page *page, const void *item)
{
	const Inversion *inversion = item;
	json_object *object = json_object_new_object();
	g_autoptr(GPtrArray) orders = point_into(inversion->orders);

	put_text(object, "verdict", verdict_name(inversion->verdict));
	page_put_text(page, object, "outerLock", inversion->outer_lock);
	page_put_text(page, object, "process", inversion->process->label);
	page_put_rows(page, object, "orders", orders, page_limit(page, STEPS_LISTED),
		      convert_order);
	return object;
}

static void put_ranking(Page *page, json_object *root, const char *key, const GPtrArray *rows,
			unsigned full, PageConverter *convert)
{
	unsigned limit = MIN(page_limit(page, full), page->order->top ? page->order->top : full);

	page_put_rows(page, root, key, rows, limit, convert);
	if (rows->len > limit)
		page_say_merged(page, convert == convert_lock ? "locks" : "findings",
				"Of the %u %s, the first %u are listed.", rows->len, key, limit);
}

void page_put_locks(Page *page, json_object *root)
{
	const Profile *profile = page->profile;

	put_flag(root, "hasLocks", lock_profile(profile)->has_lock_events);
	put_flag(root, "hasAllLocks", lock_profile(profile)->has_all_locks);
	put_ranking(page, root, "locks", lock_profile(profile)->locks, LOCKS_LISTED, convert_lock);
	put_ranking(page, root, "waits", lock_profile(profile)->waits, LOCKS_LISTED, convert_lock);
	put_ranking(page, root, "deadlocks", lock_profile(profile)->deadlocks, FINDINGS_LISTED,
		    convert_deadlock);
	put_ranking(page, root, "inversions", lock_profile(profile)->inversions, FINDINGS_LISTED,
		    convert_inversion);
}
