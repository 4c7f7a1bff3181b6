#include "analysis/waits/lock-stats.h"

#include <string.h>

struct unclaimed {
	ThreadName holder;
	uint32_t site;
	Waiter *waiter;
	uint64_t ns;
};

/* Holders that never speak again, such as threads that exited, must not pile up. */
#define UNCLAIMED_HOLDERS_MAX 4096

static unsigned hash_bill(const void *pointer)
{
	const Blame *bill = pointer;

	return ((bill->cause.stack * 31 + bill->cause.site) * 31 + bill->cause.kind) * 31 +
	       bill->waiter->stack;
}

static gboolean bills_are_equal(const void *first, const void *second)
{
	const Blame *a = first;
	const Blame *b = second;

	return a->waiter == b->waiter && memcmp(&a->cause, &b->cause, sizeof a->cause) == 0 &&
	       a->chain.lock == b->chain.lock && a->chain.root_lock == b->chain.root_lock &&
	       memcmp(&a->chain.root, &b->chain.root, sizeof a->cause) == 0;
}

static gboolean waiters_are_equal(const void *first, const void *second)
{
	const Waiter *a = first;
	const Waiter *b = second;

	return a->stack == b->stack && a->reader == b->reader && a->left_out == b->left_out;
}

static void free_bill(void *pointer)
{
	Blame *bill = pointer;

	thread_set_clear(&bill->holders);
	thread_set_clear(&bill->roots);
	g_free(bill);
}

static void free_waiter(void *waiter)
{
	thread_set_clear(&((Waiter *)waiter)->threads);
	g_free(waiter);
}

static void free_tally(void *tally)
{
	histogram_clear(&((Tally *)tally)->holds);
	g_free(tally);
}

LockStats *lock_stats_new(const LockOrigin *origin)
{
	LockStats *stats = g_new(LockStats, 1);

	*stats = (LockStats){
		.origin = *origin,
		.waiters = g_hash_table_new_full(g_int_hash, waiters_are_equal, free_waiter, NULL),
		.blames = g_hash_table_new_full(hash_bill, bills_are_equal, free_bill, NULL),
		.tallies = g_hash_table_new_full(NULL, NULL, NULL, free_tally),
		.unclaimed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	};
	return stats;
}

void lock_stats_free(LockStats *stats)
{
	g_hash_table_unref(stats->unclaimed);
	g_hash_table_unref(stats->tallies);
	g_hash_table_unref(stats->blames);
	g_hash_table_unref(stats->waiters);
	histogram_clear(&stats->durations);
	g_free(stats);
}

Waiter *lock_stats_waiter(LockStats *stats, uint32_t stack, bool reader, bool left_out)
{
	Waiter key = { .stack = stack, .reader = reader, .left_out = left_out };
	Waiter *waiter = g_hash_table_lookup(stats->waiters, &key);

	if (!waiter) {
		waiter = g_memdup2(&key, sizeof key);
		g_hash_table_add(stats->waiters, waiter);
	}
	return waiter;
}

Tally *lock_stats_tally(LockStats *stats, uint32_t site)
{
	Tally *tally = g_hash_table_lookup(stats->tallies, GUINT_TO_POINTER(site));

	if (!tally) {
		tally = g_new0(Tally, 1);
		g_hash_table_insert(stats->tallies, GUINT_TO_POINTER(site), tally);
	}
	return tally;
}

void lock_stats_blame_chain(LockStats *stats, Blame key, const ThreadName *holder,
			    const ThreadName *root)
{
	if (!key.ns || key.waiter->left_out)
		return;

	Blame *bill = g_hash_table_lookup(stats->blames, &key);

	if (bill) {
		bill->ns += key.ns;
	} else {
		bill = g_memdup2(&key, sizeof key);
		g_hash_table_add(stats->blames, bill);
	}
	if (holder)
		thread_set_add(&bill->holders, holder);
	if (root)
		thread_set_add(&bill->roots, root);
}

void lock_stats_blame(LockStats *stats, Cause cause, const ThreadName *holder, Waiter *waiter,
		      uint64_t ns)
{
	if (ns)
		lock_stats_blame_chain(stats, (Blame){ .cause = cause, .waiter = waiter, .ns = ns },
				       holder, NULL);
}

void lock_stats_defer(LockStats *stats, const ThreadName *holder, uint32_t site, Waiter *waiter,
		      uint64_t ns)
{
	GArray *list = g_hash_table_lookup(stats->unclaimed, GINT_TO_POINTER(holder->tid));

	if (!list) {
		if (g_hash_table_size(stats->unclaimed) >= UNCLAIMED_HOLDERS_MAX)
			lock_stats_flush(stats);
		list = g_array_new(false, false, sizeof(struct unclaimed));
		g_hash_table_insert(stats->unclaimed, GINT_TO_POINTER(holder->tid), list);
	}
	for (unsigned i = 0; i < list->len; i++) {
		struct unclaimed *entry = &g_array_index(list, struct unclaimed, i);

		if (entry->site == site && entry->waiter == waiter) {
			entry->ns += ns;
			return;
		}
	}
	g_array_append_vals(list, &(struct unclaimed){ *holder, site, waiter, ns }, 1);
}

static void bill_site(LockStats *stats, const struct unclaimed *entry)
{
	Cause cause = { .kind = entry->site ? CAUSE_THREAD : CAUSE_UNKNOWN, .site = entry->site };

	lock_stats_blame(stats, cause, &entry->holder, entry->waiter, entry->ns);
}

static void settle(LockStats *stats, int32_t tid, const ThreadName *holder, Cause cause, bool late)
{
	GArray *list = g_hash_table_lookup(stats->unclaimed, GINT_TO_POINTER(tid));

	for (unsigned i = 0; list && i < list->len; i++) {
		const struct unclaimed *entry = &g_array_index(list, struct unclaimed, i);

		if (holder && (entry->site ? entry->site == cause.site : late))
			lock_stats_blame(stats, cause, holder, entry->waiter, entry->ns);
		else
			bill_site(stats, entry);
	}
	if (list)
		g_hash_table_remove(stats->unclaimed, GINT_TO_POINTER(tid));
}

void lock_stats_resolve(LockStats *stats, const ThreadName *holder, Cause cause, bool late)
{
	if (g_hash_table_size(stats->unclaimed) == 0)
		return;
	settle(stats, holder->tid, holder, cause, late);
	if (late)
		settle(stats, 0, holder, cause, late);
}

void lock_stats_flush(LockStats *stats)
{
	g_autoptr(GList) tids = g_hash_table_get_keys(stats->unclaimed);

	for (const GList *tid = tids; tid; tid = tid->next)
		settle(stats, GPOINTER_TO_INT(tid->data), NULL, (Cause){ 0 }, false);
}

const char *origin_kind_name(OriginKind origin_kind)
{
	static const char *const names[] = {
		[ORIGIN_INITIALIZED] = "initialized",
		[ORIGIN_CONTENDED] = "first contended",
		[ORIGIN_TAKEN] = "taken",
	};

	return names[origin_kind];
}
