#include "analysis/waits/lock-stats.h"
#include "analysis/for-each.h"
#include "analysis/profile/tables.h"

struct deferred {
	ThreadName holder;
	uint32_t site;
	Waiter *waiter;
	uint64_t ns;
};

/* Holders that make no more hand-offs, such as threads that have exited, must not pile up. */
#define DEFERRED_HOLDERS_MAX 4096

static unsigned hash_blame(const void *pointer)
{
	const Blame *blame = pointer;

	return ((blame->cause.stack * 31 + blame->cause.site) * 31 + blame->cause.kind) * 31 +
	       blame->waiter->stack;
}

static gboolean blames_are_equal(const void *first, const void *second)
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

	return a->stack == b->stack && a->reader == b->reader && a->left_out == b->left_out &&
	       a->retakes == b->retakes;
}

static void free_blame(void *pointer)
{
	Blame *blame = pointer;

	thread_set_clear(&blame->holders);
	thread_set_clear(&blame->roots);
	g_free(blame);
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
		.worst_waits = g_array_new(false, false, sizeof(WorstWait)),
		.waiters = g_hash_table_new_full(g_int_hash, waiters_are_equal, free_waiter, NULL),
		.blames = g_hash_table_new_full(hash_blame, blames_are_equal, free_blame, NULL),
		.tallies = g_hash_table_new_full(NULL, NULL, NULL, free_tally),
		.deferred = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	};
	return stats;
}

void lock_stats_free(LockStats *stats)
{
	g_hash_table_unref(stats->deferred);
	g_hash_table_unref(stats->tallies);
	g_hash_table_unref(stats->blames);
	g_hash_table_unref(stats->waiters);
	g_array_unref(stats->worst_waits);
	histogram_clear(&stats->durations);
	histogram_clear(&stats->awaited_holds);
	g_free(stats);
}

Waiter *lock_stats_waiter(LockStats *stats, const Waiter *key)
{
	return set_get(Waiter, stats->waiters, key);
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

void lock_stats_rank_wait(LockStats *stats, const WorstWait *wait)
{
	GArray *worst = stats->worst_waits;
	unsigned rank = worst->len;

	while (rank && g_array_index(worst, WorstWait, rank - 1).wait_ns < wait->wait_ns)
		rank--;
	if (rank == WORST_WAITS_KEPT)
		return;
	g_array_insert_vals(worst, rank, wait, 1);
	g_array_set_size(worst, MIN(worst->len, WORST_WAITS_KEPT));
}

void blame_shares_add(GArray *shares, const BlameShare *share)
{
	for_each_element(BlameShare *, known, shares) {
		if (memcmp(known, share, offsetof(BlameShare, ns)) == 0) {
			known->ns += share->ns;
			return;
		}
	}
	g_array_append_vals(shares, share, 1);
}

void lock_stats_blame_chain(LockStats *stats, Blame key, const ThreadName *holder,
			    const ThreadName *root, uint64_t ns)
{
	if (!ns || key.waiter->left_out)
		return;
	if (key.waiter->shares) {
		blame_shares_add(key.waiter->shares,
				 &(BlameShare){ key.cause, holder ? holder->tid : 0, .ns = ns });
		return;
	}

	Blame *blame = set_get(Blame, stats->blames, &key);

	blame->ns += ns;
	if (holder)
		thread_set_add(&blame->holders, holder);
	if (root)
		thread_set_add(&blame->roots, root);
}

void lock_stats_blame(LockStats *stats, Cause cause, const ThreadName *holder, Waiter *waiter,
		      uint64_t ns)
{
	if (ns)
		lock_stats_blame_chain(stats, (Blame){ .cause = cause, .waiter = waiter }, holder,
				       NULL, ns);
}

void lock_stats_defer(LockStats *stats, const ThreadName *holder, uint32_t site, Waiter *waiter,
		      uint64_t ns)
{
	GArray *list = g_hash_table_lookup(stats->deferred, GINT_TO_POINTER(holder->tid));

	if (!list) {
		if (g_hash_table_size(stats->deferred) >= DEFERRED_HOLDERS_MAX)
			lock_stats_flush(stats);
		list = g_array_new(false, false, sizeof(struct deferred));
		g_hash_table_insert(stats->deferred, GINT_TO_POINTER(holder->tid), list);
	}
	for_each_element(struct deferred *, entry, list) {
		if (entry->site == site && entry->waiter == waiter) {
			entry->ns += ns;
			return;
		}
	}
	g_array_append_vals(list, &(struct deferred){ *holder, site, waiter, ns }, 1);
}

static void blame_deferred(LockStats *stats, int32_t tid, const ThreadName *holder, Cause cause,
			   bool late)
{
	GArray *list = g_hash_table_lookup(stats->deferred, GINT_TO_POINTER(tid));

	for (unsigned i = 0; list && i < list->len; i++) {
		const struct deferred *entry = &g_array_index(list, struct deferred, i);
		Cause site = { entry->site ? CAUSE_THREAD : CAUSE_UNKNOWN, .site = entry->site };

		if (holder && (entry->site ? entry->site == cause.site : late))
			lock_stats_blame(stats, cause, holder, entry->waiter, entry->ns);
		else
			lock_stats_blame(stats, site, &entry->holder, entry->waiter, entry->ns);
	}
	if (list)
		g_hash_table_remove(stats->deferred, GINT_TO_POINTER(tid));
}

void lock_stats_resolve(LockStats *stats, const ThreadName *holder, Cause cause, bool late)
{
	if (g_hash_table_size(stats->deferred) == 0)
		return;
	blame_deferred(stats, holder->tid, holder, cause, late);
	if (late)
		blame_deferred(stats, 0, holder, cause, late);
}

bool lock_stats_has_deferred(const LockStats *stats, int32_t tid, const Waiter *waiter)
{
	const GArray *list = g_hash_table_size(stats->deferred)
				     ? g_hash_table_lookup(stats->deferred, GINT_TO_POINTER(tid))
				     : NULL;

	for (unsigned i = 0; list && i < list->len; i++) {
		const struct deferred *entry = &g_array_index(list, struct deferred, i);

		if (entry->waiter == waiter && entry->ns)
			return true;
	}
	return false;
}

void lock_stats_pass_on_deferred(LockStats *stats, Waiter *waiter, Waiter *heir)
{
	for_each_value(GArray *, list, stats->deferred) {
		for (unsigned i = list->len; i-- > 0;) {
			struct deferred entry = g_array_index(list, struct deferred, i);

			if (entry.waiter != waiter)
				continue;
			if (entry.ns)
				blame_shares_add(waiter->shares,
						 &(BlameShare){ { .site = entry.site },
								entry.holder.tid,
								true,
								entry.ns });
			g_array_remove_index_fast(list, i);
			lock_stats_defer(stats, &entry.holder, entry.site, heir, entry.ns);
		}
	}
}

void lock_stats_flush(LockStats *stats)
{
	g_autoptr(GList) tids = g_hash_table_get_keys(stats->deferred);

	for (const GList *tid = tids; tid; tid = tid->next)
		blame_deferred(stats, GPOINTER_TO_INT(tid->data), NULL, (Cause){ 0 }, false);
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
