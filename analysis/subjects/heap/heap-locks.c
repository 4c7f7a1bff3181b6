/*
 * Joins the heap to the locks. An allocation knows the lock that was held and the site that took
 * it. Among the holders from that site, it belongs to the one whose callers are its own.
 */
#include "analysis/profile/sort.h"
#include "analysis/subjects/heap/heap.h"
#include "analysis/waits/contention.h"
#include "analysis/waits/lock-groups.h"
#include "analysis/waits/lock-naming.h"

/* What was allocated under a HeapHold, once it has names. */
struct under_hold {
	HeapUnderLock all;
	const char *name;       /* Of the very lock; the group's is in @all. */
	bool is_named_for_sure; /* If not, it has no row of its own, but may be of one's kind. */
	bool may_be_shared;
	const Stack *origin_site;
	const Stack *site;
};

const DetailKind heap_allocated_detail = { "allocated", heap_write_allocated,
					   heap_convert_allocated };

static void add_share(HeapUnderLock *under, const HeapShare *share)
{
	estimate_add(&under->count, share->count);
	estimate_add(&under->bytes, share->bytes);
	g_ptr_array_add(under->shares, g_memdup2(share, sizeof *share));
}

/* Shares of equal size stay in the order in which they came, so one trace gives one report. */
static void merge_and_rank(HeapUnderLock *under)
{
	g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) unmerged = under->shares;

	under->shares = g_ptr_array_new_with_free_func(g_free);
	for (unsigned i = 0; i < unmerged->len; i++) {
		const HeapShare *share = unmerged->pdata[i];
		HeapShare *kept = g_hash_table_lookup(by_stack, share->stack);

		if (kept) {
			estimate_add(&kept->count, share->count);
			estimate_add(&kept->bytes, share->bytes);
			continue;
		}
		g_hash_table_insert(by_stack, (void *)share->stack, unmerged->pdata[i]);
		g_ptr_array_add(under->shares, g_steal_pointer(&unmerged->pdata[i]));
	}
	sort_by_size(under->shares, HeapShare, bytes.value);
	sort_by_size(under->shares, HeapShare, count.value);
}

static const LockStats *stats_of(Image *image, const HeapHold *hold)
{
	return lock_index_find(contention_lock_index(contention_of(image)), &hold->lock,
			       ORIGIN_TAKEN, hold->site);
}

static void add_hold(Image *image, const HeapHold *hold)
{
	const LockStats *stats = stats_of(image, hold);
	LockName name = lock_naming_name(image, &stats->origin);
	bool has_row = stats->durations.count || g_hash_table_size(stats->tallies);
	struct under_hold *under = g_new(struct under_hold, 1);
	GHashTableIter iterator;
	const HeapShareSums *sums;
	void *id;

	*under = (struct under_hold){
		.all = { image->process, name.group, hold->lock.kind,
			 .shares = g_ptr_array_new_with_free_func(g_free) },
		.name = name.name,
		.is_named_for_sure = has_row || !name.origin_site ||
				     stats->origin.origin_kind == ORIGIN_INITIALIZED,
		.origin_site = name.origin_site,
		.may_be_shared = hold->lock.flags & LOCK_SHARED,
		.site = symbolize_stack(image, hold->site),
	};
	g_hash_table_iter_init(&iterator, hold->shares);
	while (g_hash_table_iter_next(&iterator, &id, (void **)&sums))
		add_share(&under->all,
			  &(HeapShare){ symbolize_stack(image, GPOINTER_TO_UINT(id)),
					sum_estimate(sums->count), sum_estimate(sums->bytes) });
	g_ptr_array_add(heap_profile(image->profile)->under_holds, under);
}

/* By address, so that locks which differ only in their numbers get the same ones every time. */
static int compare_holds(const void *first, const void *second)
{
	const struct lock_identity *a = &((const HeapHold *)first)->lock;
	const struct lock_identity *b = &((const HeapHold *)second)->lock;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->generation > b->generation) - (a->generation < b->generation);
}

void heap_locks_add(Heap *heap)
{
	g_autoptr(GList) holds = g_list_sort(g_hash_table_get_keys(heap->holds), compare_holds);

	/* All must be known before any is named. */
	for (const GList *link = holds; link; link = link->next)
		stats_of(heap->image, link->data);
	lock_groups_add_all(heap->image);
	for (const GList *link = holds; link; link = link->next) {
		const HeapHold *hold = link->data;

		if (g_hash_table_size(hold->shares))
			add_hold(heap->image, hold);
	}
}

/*
 * A lock that nothing initialized and nobody waited for may be one more of a row's many. And the
 * row of a shared lock was named in another image, after where that first saw it.
 */
static bool may_be(const struct under_hold *under, const LockRow *row)
{
	if (row->kind != under->all.kind ||
	    (!lock_row_has_process(row, under->all.process) && !row->shared))
		return false;
	if (row->shared && under->may_be_shared && row->origin_site && under->origin_site)
		return row->origin_kind != ORIGIN_INITIALIZED ||
		       row->origin_site->frames[0] == under->origin_site->frames[0];
	if (under->is_named_for_sure)
		return row->name == under->name || row->name == under->all.lock;
	return row->origin_site && row->origin_kind != ORIGIN_INITIALIZED &&
	       row->count >= SEPARATE_LOCKS_MAX;
}

/* How well the holder's stack explains the allocation's; 0 if not at all. */
static size_t likeness(const HolderRow *holder, const Stack *allocation)
{
	const Stack *held = holder->stack;
	size_t common = 0;

	if (held == holder->acquired_at || held->truncated || allocation->truncated)
		return 1;
	while (common < MIN(held->depth, allocation->depth) &&
	       held->frames[held->depth - 1 - common] ==
		       allocation->frames[allocation->depth - 1 - common])
		common++;
	if (common == held->depth || common == allocation->depth)
		return 2 + common;

	size_t parting = held->depth - 1 - common;
	bool from_site = held->frames[0] == holder->acquired_at->frames[0];

	/* They part within the function that took the lock, or that called helpers to. */
	if (!frame_same_function(held->frames[parting],
				 allocation->frames[allocation->depth - 1 - common]))
		return held->frames[parting]->place.signature ? 0 : 2 + common;
	return !from_site || parting < holder->acquired_at->depth ||
			       parting <= stack_first_own(held)
		       ? 2 + common
		       : 0;
}

/* When another thread ends a hold, the site comes with whichever callers are known. */
static bool took_at(const HolderRow *holder, const Stack *site)
{
	return holder->acquired_at == site ||
	       (holder->release != RELEASE_BY_HOLDER && holder->acquired_at &&
		holder->acquired_at->frames[0] == site->frames[0]);
}

static HolderRow *find_holder(const LockRow *row, const Stack *site, const Stack *allocation)
{
	HolderRow *best = NULL;
	size_t best_likeness = 0;

	for (unsigned i = 0; i < row->holders->len; i++) {
		HolderRow *holder = row->holders->pdata[i];
		size_t found = took_at(holder, site) ? likeness(holder, allocation) : 0;

		if (found > best_likeness) {
			best = holder;
			best_likeness = found;
		}
	}
	return best;
}

static HeapUnderLock *new_like(const HeapUnderLock *model, GPtrArray *list)
{
	HeapUnderLock *under = g_new(HeapUnderLock, 1);

	*under = (HeapUnderLock){ model->process, model->lock, model->kind,
				  .shares = g_ptr_array_new_with_free_func(g_free) };
	g_ptr_array_add(list, under);
	return under;
}

static void bill_holders(Profile *profile, struct under_hold *under)
{
	for (unsigned i = 0; i < lock_profile(profile)->locks->len; i++) {
		const LockRow *row = lock_profile(profile)->locks->pdata[i];
		bool billed = false;

		for (unsigned j = 0; may_be(under, row) && j < under->all.shares->len; j++) {
			const HeapShare *share = under->all.shares->pdata[j];
			HolderRow *holder = find_holder(row, under->site, share->stack);

			if (!holder)
				continue;

			void **allocated = holder_row_detail(holder, &heap_allocated_detail);

			if (!*allocated)
				*allocated =
					new_like(&under->all, heap_profile(profile)->under_holders);
			add_share(*allocated, share);
			billed = true;
		}
		if (billed) {
			under->name = row->name;
			under->all.lock = under->is_named_for_sure ? under->all.lock : row->name;
			return;
		}
	}
}

void heap_locks_finish(Profile *profile)
{
	HeapProfile *heap = heap_profile(profile);
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned i = 0; i < heap->under_holds->len; i++) {
		struct under_hold *under = heap->under_holds->pdata[i];

		bill_holders(profile, under);

		g_autofree char *key = g_strdup_printf("%p %d %s", (const void *)under->all.process,
						       under->all.kind, under->all.lock);
		HeapUnderLock *group = g_hash_table_lookup(groups, key);

		if (!group) {
			group = new_like(&under->all, heap->locks);
			group->lock = under->name;
			g_hash_table_insert(groups, g_steal_pointer(&key), group);
		} else if (group->lock != under->name) {
			group->lock = under->all.lock;
		}
		for (unsigned j = 0; j < under->all.shares->len; j++)
			add_share(group, under->all.shares->pdata[j]);
	}
	for (unsigned i = 0; i < heap->locks->len; i++)
		merge_and_rank(heap->locks->pdata[i]);
	for (unsigned i = 0; i < heap->under_holders->len; i++)
		merge_and_rank(heap->under_holders->pdata[i]);
	sort_by_size(heap->locks, HeapUnderLock, count.value);
}

void heap_locks_free(HeapProfile *profile)
{
	GPtrArray *lists[] = { profile->locks, profile->under_holds, profile->under_holders };

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		for (unsigned j = 0; j < lists[i]->len; j++) {
			g_ptr_array_unref(((HeapUnderLock *)lists[i]->pdata[j])->shares);
			g_free(lists[i]->pdata[j]);
		}
		g_ptr_array_unref(lists[i]);
	}
}
