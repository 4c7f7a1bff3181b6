/* The JSON of locks, deadlocks and inversions. */
#include "analysis/subjects/locks/lock-output.h"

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

static void put_tally(json_object *object, const Tally *tally)
{
	json_object *holds = tally->acquisitions ? json_object_new_object() : NULL;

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
	put_tally(object, &site->tally);
	return object;
}

static json_object *convert_holder(JsonWriter *out, const void *item)
{
	const HolderRow *holder = item;
	json_object *object = json_object_new_object();

	put_text(object, "kind", party_kind_name(holder->kind));
	put_mode(object, holder->reader);
	put_number(object, "blame_ns", holder->blame_ns);
	put_stack_and_threads(out, object, holder->stack, &holder->threads);
	put(object, "acquired_at", convert_frames(out, holder_row_site(holder)));
	put_text(object, "released_by",
		 holder->kind == CAUSE_THREAD ? release_name(holder->release) : NULL);
	put(object, "released_at", convert_frames(out, holder->released_at));
	put_list(out, object, "waiters", holder->pairings, convert_pairing);
	put_list(out, object, "chains", holder->chains, convert_chain);
	for (unsigned i = 0; i < holder->details->len; i++) {
		const HolderDetail *detail = &g_array_index(holder->details, HolderDetail, i);

		put(object, detail->kind->json_key,
		    detail->data ? detail->kind->convert(out, detail->data) : NULL);
	}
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

static void put_whereabouts(JsonWriter *out, json_object *object, const LockRow *lock)
{
	if (lock->parts->len == 1) {
		put_process(object, lock->process);
		put_address(object, "address", lock->address);
	} else {
		put(object, "host", NULL);
		put(object, "pid", NULL);
		put(object, "address", NULL);
	}
	put_list(out, object, "hosts", lock->parts, convert_part);
}

static json_object *convert_lock_row(JsonWriter *out, const void *item)
{
	const LockRow *lock = item;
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
	put_whereabouts(out, object, lock);
	put_number(object, "wait_ns", lock->wait_ns);
	put_number(object, "waits", lock->waits);
	put_number(object, "unfinished_waits", lock->unfinished);
	put_number(object, "timeouts", lock->timeouts);
	put_number(object, "p99_ns", lock->p99_ns);
	put_number(object, "longest_ns", lock->longest_ns);
	put_list(out, object, "holders", lock->holders, convert_holder);
	put_list(out, object, "waiters", lock->waiters, convert_waiter);
	put_tally(object, &lock->tally);
	put_list(out, object, "sites", lock->sites, convert_site);
	return object;
}

static json_object *convert_use(JsonWriter *out, const LockUse *use)
{
	json_object *object = json_object_new_object();

	put_text(object, "lock", use->lock);
	put_text(object, "kind", wait_kind_of(use->kind)->name);
	put_address(object, "address", use->address);
	put_mode(object, use->reader);
	put(object, "stack", convert_frames(out, use->stack));
	return object;
}

static json_object *convert_stuck(JsonWriter *out, const void *item)
{
	const StuckThread *stuck = item;
	json_object *object = convert_thread(&stuck->thread);
	json_object *holds = json_object_new_array();
	json_object *wants = stuck->exited ? NULL : convert_use(out, &stuck->wants);

	for (unsigned i = 0; i < stuck->holds->len; i++)
		json_object_array_add(holds,
				      convert_use(out, &g_array_index(stuck->holds, LockUse, i)));
	if (wants)
		put_number(wants, "wait_ns", stuck->wait_ns);
	put_flag(object, "exited", stuck->exited);
	put(object, "holds", holds);
	put(object, "wants", wants);
	return object;
}

json_object *convert_deadlock(JsonWriter *out, const void *item)
{
	const Deadlock *deadlock = item;
	json_object *object = json_object_new_object();

	put_text(object, "kind", deadlock_kind_name(deadlock->kind));
	put_process(object, deadlock->process);
	put_list(out, object, "threads", deadlock->threads, convert_stuck);
	return object;
}

static json_object *convert_order(JsonWriter *out, const LockOrder *order)
{
	json_object *object = json_object_new_object();

	put_text(object, "held", order->held.lock);
	put_text(object, "taken", order->taken.lock);
	put_address(object, "held_address", order->held.address);
	put_address(object, "taken_address", order->taken.address);
	put(object, "held_at", convert_frames(out, order->held.stack));
	put(object, "stack", convert_frames(out, order->taken.stack));
	put_flag(object, "tried", order->tried);
	put_known(object, "tid", order->tid);
	return object;
}

json_object *convert_inversion(JsonWriter *out, const void *item)
{
	const Inversion *inversion = item;
	json_object *object = json_object_new_object();
	json_object *orders = json_object_new_array();

	for (unsigned i = 0; i < inversion->orders->len; i++)
		json_object_array_add(orders, convert_order(out, &g_array_index(inversion->orders,
										LockOrder, i)));
	put_text(object, "verdict", verdict_name(inversion->verdict));
	put_text(object, "outer_lock", inversion->outer_lock);
	put_process(object, inversion->process);
	put(object, "orders", orders);
	return object;
}

void lock_write_json(JsonWriter *out, json_object *root)
{
	const LockProfile *locks = lock_profile(out->profile);

	if (locks->has_lock_events)
		put_top(out, root, "locks", locks->locks, convert_lock_row);
	else
		put(root, "locks", NULL);
	put_top(out, root, "waits", locks->waits, convert_lock_row);
	put_top(out, root, "deadlocks", locks->deadlocks, convert_deadlock);
	if (locks->has_all_locks)
		put_top(out, root, "inversions", locks->inversions, convert_inversion);
	else
		put(root, "inversions", NULL);
}
