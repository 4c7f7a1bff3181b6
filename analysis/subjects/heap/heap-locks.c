/*
 * Attributes allocations to locks and their holders. The trace gives the lock that was held during
 * an allocation, and the site that took it. Of the holders that took it at that site, the
 * allocation belongs to the one whose callers best match its own.
 */
#include "analysis/profile/sort.h"
#include "analysis/profile/tables.h"
#include "analysis/subjects/heap/heap.h"
#include "analysis/waits/contention.h"
#include "analysis/waits/lock-groups.h"
#include "analysis/waits/lock-naming.h"

/*
 * Beyond this many holds, new locks that are neither static nor have an init site are distinguished
 * only by their kind and the site that took them.
 */
#define SEPARATE_HOLDS_MAX (1 << 16)

static uint64_t group_key(const HeapHold *hold)
{
	if (hold->lock.module)
		return hold->lock.address;
	return hold->lock.init_site
		       ?: hold->lock.address ^ hold->lock.generation * UINT64_C(0x9e3779b97f4a7c15);
}

static unsigned hash_hold(const void *hold)
{
	return (unsigned)group_key(hold) * 31 + ((const HeapHold *)hold)->site;
}

static gboolean holds_are_equal(const void *first, const void *second)
{
	const HeapHold *a = first;
	const HeapHold *b = second;

	return group_key(a) == group_key(b) && a->site == b->site &&
	       a->lock.module == b->lock.module && a->lock.kind == b->lock.kind;
}

static void free_hold(void *hold)
{
	g_hash_table_unref(((HeapHold *)hold)->stacks);
	g_free(hold);
}

GHashTable *heap_holds_new(void)
{
	return g_hash_table_new_full(hash_hold, holds_are_equal, free_hold, NULL);
}

HeapHold *heap_hold(Heap *heap, const struct lock_identity *lock, uint32_t site)
{
	HeapHold wanted = { *lock, site, NULL };
	HeapHold *hold = g_hash_table_lookup(heap->holds, &wanted);

	if (!hold && !lock->module && !lock->init_site &&
	    g_hash_table_size(heap->holds) >= SEPARATE_HOLDS_MAX) {
		wanted.lock = (struct lock_identity){ .kind = lock->kind };
		hold = g_hash_table_lookup(heap->holds, &wanted);
	}
	if (!hold) {
		wanted.stacks = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
		hold = g_memdup2(&wanted, sizeof wanted);
		g_hash_table_add(heap->holds, hold);
	}
	hold->lock = wanted.lock;
	return hold;
}

/* A HeapHold whose lock and stacks have been named. */
struct named_hold {
	HeapUnderLock all;
	const char *name; /* The name of the lock itself. That of its group is in @all. */
	/* If not, the lock has no row of its own, but it may belong to a row of many locks. */
	bool has_certain_name;
	bool may_be_shared;
	const Stack *origin_site;
	const Stack *site;
};

const DetailKind heap_allocated_detail = { "allocated", heap_write_allocated,
					   heap_convert_allocated };

static void add_amount(HeapUnderLock *under, const HeapStackAmount *amount)
{
	estimate_add(&under->count, amount->count);
	estimate_add(&under->bytes, amount->bytes);
	g_ptr_array_add(under->stacks, g_memdup2(amount, sizeof *amount));
}

/* Equal entries stay in the order in which they came, so one trace always gives the same report. */
static void merge_and_rank(HeapUnderLock *under)
{
	g_autoptr(GHashTable) by_stack = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GPtrArray) unmerged = under->stacks;

	under->stacks = g_ptr_array_new_with_free_func(g_free);
	for_each_item(const HeapStackAmount *, amount, unmerged) {
		HeapStackAmount *sum = set_get(HeapStackAmount, by_stack, &amount->stack);

		if (g_hash_table_size(by_stack) > under->stacks->len)
			g_ptr_array_add(under->stacks, sum);
		estimate_add(&sum->count, amount->count);
		estimate_add(&sum->bytes, amount->bytes);
	}
	sort_by_size(under->stacks, HeapStackAmount, bytes.value);
	sort_by_size(under->stacks, HeapStackAmount, count.value);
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
	struct named_hold *under = g_new(struct named_hold, 1);

	*under = (struct named_hold){
		.all = { image->process, name.group, hold->lock.kind,
			 .stacks = g_ptr_array_new_with_free_func(g_free) },
		.name = name.name,
		.has_certain_name = has_row || !name.origin_site ||
				    stats->origin.origin_kind == ORIGIN_INITIALIZED,
		.origin_site = name.origin_site,
		.may_be_shared = hold->lock.flags & LOCK_SHARED,
		.site = symbolize_stack(image, hold->site),
	};
	for_each_key(const BlockSums *, sums, hold->stacks)
		add_amount(&under->all, &(HeapStackAmount){ symbolize_stack(image, sums->stack),
							    sum_estimate(sums->count),
							    sum_estimate(sums->bytes) });
	g_ptr_array_add(heap_profile(image->profile)->named_holds, under);
}

/* Locks whose names differ only in a number are numbered by address, which is repeatable. */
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

	/* Every lock must be in the index before any of them is named. */
	for (const GList *link = holds; link; link = link->next)
		stats_of(heap->image, link->data);
	lock_groups_add_all(heap->image);
	for (const GList *link = holds; link; link = link->next) {
		const HeapHold *hold = link->data;

		if (g_hash_table_size(hold->stacks))
			add_hold(heap->image, hold);
	}
}

/*
 * Whether the hold may be of the lock in @row. A lock that has no init site and that nobody waited
 * for may be one more of a row's many locks. The name of a shared lock cannot be compared, because
 * another image named its row after the place where it first saw the lock.
 */
static bool may_be_in_row(const struct named_hold *under, const LockRow *row)
{
	if (row->kind != under->all.kind ||
	    (!lock_row_has_process(row, under->all.process) && !row->shared))
		return false;
	if (row->shared && under->may_be_shared && row->origin_site && under->origin_site)
		return row->origin_kind != ORIGIN_INITIALIZED ||
		       row->origin_site->frames[0] == under->origin_site->frames[0];
	if (under->has_certain_name)
		return row->name == under->name || row->name == under->all.lock;
	return row->origin_site && row->origin_kind != ORIGIN_INITIALIZED &&
	       row->count >= SEPARATE_LOCKS_MAX;
}

/* Returns how well the holder's stack matches the allocation's, or 0 if it does not match. */
static size_t match_score(const HolderRow *holder, const Stack *allocation)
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

	size_t diverging = held->depth - 1 - common;
	bool from_site = held->frames[0] == holder->acquired_at->frames[0];

	/* They must diverge in the function that took the lock, itself or through a helper. */
	if (!frame_same_function(held->frames[diverging],
				 allocation->frames[allocation->depth - 1 - common]))
		return held->frames[diverging]->place.signature ? 0 : 2 + common;
	return !from_site || diverging < holder->acquired_at->depth ||
			       diverging <= stack_first_own(held)
		       ? 2 + common
		       : 0;
}

/* If another thread ended the hold, its callers may differ, so only the first frame counts. */
static bool took_at(const HolderRow *holder, const Stack *site)
{
	return holder->acquired_at == site ||
	       (holder->release != RELEASE_BY_HOLDER && holder->acquired_at &&
		holder->acquired_at->frames[0] == site->frames[0]);
}

static HolderRow *find_holder(const LockRow *row, const Stack *site, const Stack *allocation)
{
	HolderRow *best = NULL;
	size_t best_score = 0;

	for_each_item(HolderRow *, holder, row->holders) {
		size_t score = took_at(holder, site) ? match_score(holder, allocation) : 0;

		if (score > best_score) {
			best = holder;
			best_score = score;
		}
	}
	return best;
}

static HeapUnderLock *under_lock_new(const HeapUnderLock *model, GPtrArray *list)
{
	HeapUnderLock *under = g_new(HeapUnderLock, 1);

	*under = (HeapUnderLock){ model->process, model->lock, model->kind,
				  .stacks = g_ptr_array_new_with_free_func(g_free) };
	g_ptr_array_add(list, under);
	return under;
}

static void attribute_to_holders(Profile *profile, struct named_hold *under)
{
	for_each_item(const LockRow *, row, lock_profile(profile)->locks) {
		bool attributed = false;

		if (!may_be_in_row(under, row))
			continue;
		for_each_item(const HeapStackAmount *, amount, under->all.stacks) {
			HolderRow *holder = find_holder(row, under->site, amount->stack);

			if (!holder)
				continue;

			void **allocated = holder_row_detail(holder, &heap_allocated_detail);

			if (!*allocated)
				*allocated = under_lock_new(&under->all,
							    heap_profile(profile)->holder_details);
			add_amount(*allocated, amount);
			attributed = true;
		}
		if (attributed) {
			under->name = row->name;
			under->all.lock = under->has_certain_name ? under->all.lock : row->name;
			return;
		}
	}
}

void heap_locks_finish(Profile *profile)
{
	HeapProfile *heap = heap_profile(profile);
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for_each_item(struct named_hold *, under, heap->named_holds) {
		attribute_to_holders(profile, under);

		g_autofree char *key = g_strdup_printf("%p %d %s", (const void *)under->all.process,
						       under->all.kind, under->all.lock);
		HeapUnderLock *group = g_hash_table_lookup(groups, key);

		if (!group) {
			group = under_lock_new(&under->all, heap->locks);
			group->lock = under->name;
			g_hash_table_insert(groups, g_steal_pointer(&key), group);
		} else if (group->lock != under->name) {
			group->lock = under->all.lock;
		}
		for_each_item(const HeapStackAmount *, amount, under->all.stacks)
			add_amount(group, amount);
	}
	for_each_item(HeapUnderLock *, under, heap->locks)
		merge_and_rank(under);
	for_each_item(HeapUnderLock *, under, heap->holder_details)
		merge_and_rank(under);
	sort_by_size(heap->locks, HeapUnderLock, count.value);
}
