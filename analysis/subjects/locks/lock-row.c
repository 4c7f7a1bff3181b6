#include "analysis/subjects/locks/lock-row.h"

#include "analysis/profile/sort.h"
#include "analysis/waits/contention.h"
#include "analysis/waits/lock-naming.h"

/* A row that figures are still being merged into. Each table indexes one of the row's lists. */
struct draft {
	LockRow *row;
	Histogram durations;
	GHashTable *waiters;
	GHashTable *holders;
	GHashTable *sites;
};

static void free_waiter(void *waiter)
{
	thread_set_clear(&((WaiterRow *)waiter)->threads);
	g_free(waiter);
}

static void free_chain(void *chain)
{
	thread_set_clear(&((ChainRow *)chain)->threads);
	g_free(chain);
}

static void free_holder(void *pointer)
{
	HolderRow *holder = pointer;

	thread_set_clear(&holder->threads);
	g_ptr_array_unref(holder->pairings);
	g_ptr_array_unref(holder->chains);
	g_array_unref(holder->details);
	g_free(holder);
}

static void free_site(void *site)
{
	histogram_clear(&((SiteRow *)site)->tally.holds);
	g_free(site);
}

void lock_row_free(LockRow *row)
{
	g_ptr_array_unref(row->parts);
	g_ptr_array_unref(row->holders);
	g_ptr_array_unref(row->waiters);
	g_ptr_array_unref(row->sites);
	histogram_clear(&row->tally.holds);
	g_free(row);
}

static unsigned hash_waiter(const void *waiter)
{
	return g_direct_hash(((const WaiterRow *)waiter)->stack);
}

static gboolean waiters_are_equal(const void *first, const void *second)
{
	const WaiterRow *a = first;
	const WaiterRow *b = second;

	return a->stack == b->stack && a->reader == b->reader;
}

static unsigned hash_holder(const void *holder)
{
	return g_direct_hash(((const HolderRow *)holder)->stack);
}

static gboolean holders_are_equal(const void *first, const void *second)
{
	const HolderRow *a = first;
	const HolderRow *b = second;

	return a->stack == b->stack && a->acquired_at == b->acquired_at && a->reader == b->reader &&
	       a->release == b->release && a->released_at == b->released_at;
}

static WaiterRow *get_waiter(struct draft *draft, Image *image, const Waiter *waiter)
{
	WaiterRow wanted = { .stack = symbolize_stack(image, waiter->stack),
			     .reader = waiter->reader };
	WaiterRow *row = g_hash_table_lookup(draft->waiters, &wanted);

	if (!row) {
		row = g_memdup2(&wanted, sizeof wanted);
		g_hash_table_add(draft->waiters, row);
		g_ptr_array_add(draft->row->waiters, row);
	}
	return row;
}

static HolderRow *get_holder(struct draft *draft, Image *image, Cause cause)
{
	HolderRow wanted = {
		.kind = cause.kind,
		.reader = cause.reader,
		.stack = lock_naming_cause(image, cause),
		.acquired_at =
			image_stack(image, cause.site) ? symbolize_stack(image, cause.site) : NULL,
		.release = cause.release,
		.released_at = cause.release == RELEASE_BY_OTHER_THREAD && cause.stack
				       ? symbolize_stack(image, cause.stack)
				       : NULL,
	};
	HolderRow *row = g_hash_table_lookup(draft->holders, &wanted);

	if (!row) {
		row = g_memdup2(&wanted, sizeof wanted);
		row->pairings = g_ptr_array_new_with_free_func(g_free);
		row->chains = g_ptr_array_new_with_free_func(free_chain);
		row->details = g_array_new(false, false, sizeof(HolderDetail));
		g_hash_table_add(draft->holders, row);
		g_ptr_array_add(draft->row->holders, row);
	}
	return row;
}

static void pair(HolderRow *holder, const WaiterRow *waiter, uint64_t ns)
{
	for_each_item(Pairing *, pairing, holder->pairings) {
		if (pairing->waiter == waiter) {
			pairing->wait_ns += ns;
			return;
		}
	}
	g_ptr_array_add(holder->pairings, g_memdup2(&(Pairing){ waiter, ns }, sizeof(Pairing)));
}

static const char *name_of(Image *image, const LockStats *stats)
{
	return lock_naming_name(image, &stats->origin).name;
}

static void add_chain(HolderRow *holder, Image *image, const Blame *bill)
{
	ChainRow wanted = { .lock = name_of(image, bill->chain.lock),
			    .root_lock = name_of(image, bill->chain.root_lock),
			    .root = lock_naming_cause(image, bill->chain.root) };
	ChainRow *chain = NULL;

	for (unsigned i = 0; i < holder->chains->len && !chain; i++) {
		ChainRow *known = holder->chains->pdata[i];

		if (known->lock == wanted.lock && known->root_lock == wanted.root_lock &&
		    known->root == wanted.root)
			chain = known;
	}
	if (!chain) {
		chain = g_memdup2(&wanted, sizeof wanted);
		g_ptr_array_add(holder->chains, chain);
	}
	chain->wait_ns += bill->ns;
	thread_set_merge_from(&chain->threads, &bill->roots, image->process->host);
}

static void add_waiting(struct draft *draft, Image *image, const LockStats *stats)
{
	g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);

	for_each_key(Waiter *, waiter, stats->waiters) {
		if (!waiter->waits)
			continue;

		WaiterRow *row = get_waiter(draft, image, waiter);

		row->waits += waiter->waits;
		row->wait_ns += waiter->wait_ns;
		thread_set_merge_from(&row->threads, &waiter->threads, image->process->host);
		g_hash_table_insert(rows, waiter, row);
	}
	for_each_key(const Blame *, bill, stats->blames) {
		const WaiterRow *row = g_hash_table_lookup(rows, bill->waiter);

		if (!row)
			continue;

		HolderRow *holder = get_holder(draft, image, bill->cause);

		holder->blame_ns += bill->ns;
		thread_set_merge_from(&holder->threads, &bill->holders, image->process->host);
		pair(holder, row, bill->ns);
		if (bill->chain.lock)
			add_chain(holder, image, bill);
	}
}

static void merge_tally(Tally *tally, const Tally *other)
{
	tally->failed_tries += other->failed_tries;
	tally->acquisitions += other->acquisitions;
	histogram_merge(&tally->holds, &other->holds);
}

static void add_tallies(struct draft *draft, Image *image, const LockStats *stats)
{
	GHashTableIter iterator;
	const Tally *tally;
	void *id;

	g_hash_table_iter_init(&iterator, stats->tallies);
	while (g_hash_table_iter_next(&iterator, &id, (void **)&tally)) {
		const Stack *stack = lock_naming_site(image, GPOINTER_TO_UINT(id));
		SiteRow *site = g_hash_table_lookup(draft->sites, stack);

		if (!site) {
			site = g_new0(SiteRow, 1);
			site->stack = stack;
			g_hash_table_insert(draft->sites, (void *)stack, site);
			g_ptr_array_add(draft->row->sites, site);
		}
		merge_tally(&site->tally, tally);
		merge_tally(&draft->row->tally, tally);
	}
}

static struct draft *new_draft(Image *image, const LockOrigin *origin, const LockName *name)
{
	struct draft *draft = g_new(struct draft, 1);
	LockRow row = {
		.parts = g_ptr_array_new_with_free_func(g_free),
		.name = name->name,
		.kind = origin->lock.kind,
		.shared = origin->lock.flags & LOCK_SHARED,
		.file = name->file,
		.line = name->line,
		.origin_kind = name->origin_site ? origin->origin_kind : ORIGIN_UNKNOWN,
		.origin_site = name->origin_site,
		.origin_stack = name->origin_stack,
		.holders = g_ptr_array_new_with_free_func(free_holder),
		.waiters = g_ptr_array_new_with_free_func(free_waiter),
		.sites = g_ptr_array_new_with_free_func(free_site),
	};

	*draft = (struct draft){
		.row = g_memdup2(&row, sizeof row),
		.waiters = g_hash_table_new(hash_waiter, waiters_are_equal),
		.holders = g_hash_table_new(hash_holder, holders_are_equal),
		.sites = g_hash_table_new(NULL, NULL),
	};
	g_ptr_array_add(wait_kind_has_holder(row.kind) ? lock_profile(image->profile)->locks
						       : lock_profile(image->profile)->waits,
			draft->row);
	return draft;
}

static void finish_draft(void *pointer)
{
	struct draft *draft = pointer;
	LockRow *row = draft->row;

	row->waits = draft->durations.count;
	row->wait_ns = draft->durations.sum;
	row->p99_ns = histogram_percentile(&draft->durations, 99);
	row->longest_ns = draft->durations.max;
	sort_by_size(row->parts, LockPart, wait_ns);

	const LockPart *largest = row->parts->pdata[0];

	row->process = largest->process;
	row->address = largest->address;
	sort_by_size(row->waiters, WaiterRow, wait_ns);
	sort_by_size(row->holders, HolderRow, blame_ns);
	sort_by_size(row->sites, SiteRow, tally.failed_tries);
	sort_by_size(row->sites, SiteRow, tally.holds.sum);
	for_each_item(const HolderRow *, holder, row->holders) {
		sort_by_size(holder->pairings, Pairing, wait_ns);
		sort_by_size(holder->chains, ChainRow, wait_ns);
	}
	histogram_clear(&draft->durations);
	g_hash_table_unref(draft->waiters);
	g_hash_table_unref(draft->holders);
	g_hash_table_unref(draft->sites);
	g_free(draft);
}

/* The locks of one image that share a row. */
struct share {
	struct draft *draft;
	LockPart *part;
	Histogram durations;
};

static void finish_share(void *pointer)
{
	struct share *share = pointer;
	LockPart *part = share->part;
	LockRow *row = share->draft->row;

	part->waits = share->durations.count;
	part->wait_ns = share->durations.sum;
	part->p99_ns = histogram_percentile(&share->durations, 99);
	part->longest_ns = share->durations.max;
	part->count = MAX(part->count, 1);
	row->count = MAX(row->count, part->count);
	histogram_merge(&share->draft->durations, &share->durations);
	histogram_clear(&share->durations);
	g_free(share);
}

/* The rows that one lock of the source code has, and how many of them each host has joined. */
struct row_series {
	GPtrArray *drafts;
	GHashTable *used;
};

static void finish_row_series(void *pointer)
{
	struct row_series *row_series = pointer;

	g_ptr_array_unref(row_series->drafts);
	g_hash_table_unref(row_series->used);
	g_free(row_series);
}

/* Returns a key that is the same for this lock on every host. Addresses differ, so it has none. */
static char *identify(Image *image, const LockOrigin *origin, const LockName *name)
{
	const struct lock_identity *lock = &origin->lock;
	const Frame *init_site = name->origin_site ? name->origin_site->frames[0] : NULL;
	const Binary *binary =
		init_site ? init_site->binary
			  : image_locate(image, (RawFrame){ lock->address, lock->module }).binary;
	const char *file = init_site ? init_site->place.file : name->file;
	const void *scope = binary ? (const void *)binary : image->process->host;

	return g_strdup_printf("%d %d %s %s:%u %p", lock->kind, !!(lock->flags & LOCK_SHARED),
			       name->group, file ? file : "", name->line, file ? NULL : scope);
}

/*
 * A host's first process with such a lock joins the first row, its second process the second row,
 * and so on.
 */
static struct draft *get_draft(Image *image, const LockOrigin *origin, const LockName *name)
{
	GHashTable *all = lock_profile(image->profile)->drafts;
	g_autofree char *key = identify(image, origin, name);
	struct row_series *row_series = g_hash_table_lookup(all, key);
	void *host = (void *)image->process->host;

	if (!row_series) {
		row_series = g_new(struct row_series, 1);
		*row_series = (struct row_series){ g_ptr_array_new_with_free_func(finish_draft),
						   g_hash_table_new(NULL, NULL) };
		g_hash_table_insert(all, g_steal_pointer(&key), row_series);
	}

	unsigned used = GPOINTER_TO_UINT(g_hash_table_lookup(row_series->used, host));

	g_hash_table_insert(row_series->used, host, GUINT_TO_POINTER(used + 1));
	if (used == row_series->drafts->len)
		g_ptr_array_add(row_series->drafts, new_draft(image, origin, name));
	return row_series->drafts->pdata[used];
}

static struct share *get_share(GHashTable *shares, Image *image, const LockOrigin *origin,
			       const LockName *name)
{
	/*
	 * Static variables may share a name. If their file is unknown, only the address tells them
	 * apart.
	 */
	bool alone = !name->origin_site && name->name == name->group;
	Binary *binary =
		image_locate(image, (RawFrame){ origin->lock.address, origin->lock.module }).binary;
	g_autofree char *key =
		g_strdup_printf("%d %s %s:%u %p %" G_GUINT64_FORMAT, origin->lock.kind, name->group,
				name->file ? name->file : "", name->line, (void *)binary,
				alone ? origin->lock.address : 0);
	struct share *share = g_hash_table_lookup(shares, key);
	LockPart part = { .process = image->process,
			  .address = origin->lock.address & ADDRESS_MASK };

	if (share) {
		share->draft->row->name = name->group;
		return share;
	}
	share = g_new(struct share, 1);
	*share = (struct share){ .draft = get_draft(image, origin, name),
				 .part = g_memdup2(&part, sizeof part) };
	if (share->draft->row->name != name->name)
		share->draft->row->name = name->group;
	g_ptr_array_add(share->draft->row->parts, share->part);
	g_hash_table_insert(shares, g_steal_pointer(&key), share);
	return share;
}

void lock_rows_add(Image *image)
{
	g_autoptr(GHashTable) shares =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finish_share);
	const GPtrArray *all_stats = lock_index_all(contention_lock_index(contention_of(image)));
	LockProfile *locks = lock_profile(image->profile);

	if (!locks->drafts)
		locks->drafts =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finish_row_series);
	for_each_item(const LockStats *, stats, all_stats) {
		if (!stats->durations.count && g_hash_table_size(stats->tallies) == 0)
			continue;

		LockName name = lock_naming_name(image, &stats->origin);

		if (name.is_lttng)
			continue;

		struct share *share = get_share(shares, image, &stats->origin, &name);
		struct draft *draft = share->draft;

		share->part->count += stats->count;
		draft->row->count_is_minimum |= stats->has_uncounted;
		histogram_merge(&share->durations, &stats->durations);
		draft->row->unfinished += stats->unfinished;
		draft->row->timeouts += stats->timeouts;
		add_waiting(draft, image, stats);
		add_tallies(draft, image, stats);
	}
}

void lock_rows_finish(Profile *profile)
{
	g_clear_pointer(&lock_profile(profile)->drafts, g_hash_table_unref);
}
