/* Turns an image's lock figures into rows, merging the locks and stacks that have equal names. */
#include "analysis/profile/sort.h"
#include "analysis/subjects/locks/image-locks.h"

/* What tells an entry from the others in its list. Stacks and names are interned. */
typedef struct {
	const void *names[3];
	unsigned variant;
} Key;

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
	g_ptr_array_unref(row->worst_waits);
	histogram_clear(&row->durations);
	histogram_clear(&row->awaited_holds);
	histogram_clear(&row->tally.holds);
	g_free(row);
}

/* Returns the entry of @list that has @key. If there is none, it adds a copy of @blank. */
static void *get_entry(Image *image, GPtrArray *list, Key key, const void *blank, size_t size)
{
	GHashTable *index = lock_profile(image->profile)->index;
	g_autofree char *text = g_strdup_printf("%p %p %p %p %u", (void *)list, key.names[0],
						key.names[1], key.names[2], key.variant);
	void *entry = g_hash_table_lookup(index, text);

	if (!entry) {
		entry = g_memdup2(blank, size);
		g_hash_table_insert(index, g_steal_pointer(&text), entry);
		g_ptr_array_add(list, entry);
	}
	return entry;
}

static HolderRow *get_holder(LockRow *row, Image *image, Cause cause)
{
	HolderRow blank = {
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
	Key key = { { blank.stack, blank.acquired_at, blank.released_at },
		    2 * blank.release + blank.reader };
	HolderRow *holder = get_entry(image, row->holders, key, &blank, sizeof blank);

	if (!holder->pairings) {
		holder->pairings = g_ptr_array_new_with_free_func(g_free);
		holder->chains = g_ptr_array_new_with_free_func(free_chain);
		holder->details = g_array_new(false, false, sizeof(HolderDetail));
	}
	return holder;
}

static void add_chain(HolderRow *holder, Image *image, const Blame *blame)
{
	ChainRow blank = { .lock = lock_naming_name(image, &blame->chain.lock->origin).name,
			   .root_lock =
				   lock_naming_name(image, &blame->chain.root_lock->origin).name,
			   .root = lock_naming_cause(image, blame->chain.root) };
	Key key = { .names = { blank.lock, blank.root_lock, blank.root } };
	ChainRow *chain = get_entry(image, holder->chains, key, &blank, sizeof blank);

	chain->wait_ns += blame->ns;
	thread_set_merge_from(&chain->threads, &blame->roots, image->process->host);
}

static void add_waiting(LockRow *row, Image *image, const LockStats *stats)
{
	g_autoptr(GHashTable) waiter_rows = g_hash_table_new(NULL, NULL);

	for_each_key(Waiter *, waiter, stats->waiters) {
		if (!waiter->waits)
			continue;

		WaiterRow blank = { symbolize_stack(image, waiter->stack), .reader = waiter->reader,
				    .retakes = waiter->retakes };
		Key key = { { blank.stack }, 2 * blank.retakes + blank.reader };
		WaiterRow *sum = get_entry(image, row->waiters, key, &blank, sizeof blank);

		sum->waits += waiter->waits;
		sum->wait_ns += waiter->wait_ns;
		sum->retake_ns += waiter->retake_ns;
		sum->overtakes += waiter->overtakes;
		if (waiter_row_is_pthread(row, sum)) {
			row->pthread_waits += waiter->waits;
			row->pthread_wait_ns += waiter->wait_ns;
		}
		thread_set_merge_from(&sum->threads, &waiter->threads, image->process->host);
		g_hash_table_insert(waiter_rows, waiter, sum);
	}
	for_each_key(const Blame *, blame, stats->blames) {
		Pairing blank = { .waiter = g_hash_table_lookup(waiter_rows, blame->waiter) };

		if (!blank.waiter)
			continue;

		HolderRow *holder = get_holder(row, image, blame->cause);
		Key key = { .names = { blank.waiter } };
		Pairing *pairing = get_entry(image, holder->pairings, key, &blank, sizeof blank);

		pairing->wait_ns += blame->ns;
		holder->blame_ns += blame->ns;
		thread_set_merge_from(&holder->threads, &blame->holders, image->process->host);
		if (blame->chain.lock)
			add_chain(holder, image, blame);
	}
}

static void add_worst_waits(LockRow *row, Image *image, const LockStats *stats)
{
	GPtrArray *worst = row->worst_waits;

	for_each_element(const WorstWait *, wait, stats->worst_waits) {
		if (worst->len == WORST_WAITS_KEPT &&
		    wait->wait_ns <= ((WorstWaitRow *)worst->pdata[worst->len - 1])->wait_ns)
			return;

		bool has_holder = wait->cause.stack || wait->cause.site ||
				  (wait->holder.tid && wait_kind_is_for_thread(row->kind));
		WorstWaitRow named = {
			.began_ns = MAX((int64_t)(wait->began - image_zero(image)), 0),
			.wait_ns = wait->wait_ns,
			.thread = wait->thread,
			.stack = symbolize_stack(image, wait->stack),
			.holder = wait->holder,
			.holder_stack = has_holder ? lock_naming_cause(image, wait->cause) : NULL,
			.timed_out = wait->timed_out,
			.unfinished = wait->unfinished,
		};

		g_ptr_array_add(worst, g_memdup2(&named, sizeof named));
		sort_by_size(worst, WorstWaitRow, wait_ns);
		g_ptr_array_set_size(worst, MIN(worst->len, WORST_WAITS_KEPT));
	}
}

static void merge_tally(Tally *tally, const Tally *other)
{
	tally->failed_tries += other->failed_tries;
	tally->acquisitions += other->acquisitions;
	histogram_merge(&tally->holds, &other->holds);
}

static void add_tallies(LockRow *row, Image *image, const LockStats *stats)
{
	for_each_key(void *, id, stats->tallies) {
		const Tally *tally = g_hash_table_lookup(stats->tallies, id);
		SiteRow blank = { .stack = lock_naming_site(image, GPOINTER_TO_UINT(id)) };
		Key key = { .names = { blank.stack } };
		SiteRow *site = get_entry(image, row->sites, key, &blank, sizeof blank);

		merge_tally(&site->tally, tally);
		merge_tally(&row->tally, tally);
	}
}

/* Returns a key that is the same for this lock on every host. Addresses differ, so it has none. */
static char *identify(Image *image, const LockOrigin *origin, const LockName *name)
{
	const struct lock_identity *lock = &origin->lock;
	const Frame *frame = name->origin_site ? name->origin_site->frames[0] : NULL;
	const Binary *binary = frame ? frame->binary : name->binary;
	const char *file = frame ? frame->place.file : name->file;
	const void *scope = binary ? (const void *)binary : image->process->host;

	return g_strdup_printf("%d %d %s %s:%u %p", lock->kind, !!(lock->flags & LOCK_SHARED),
			       name->group, file ? file : "", name->line, file ? NULL : scope);
}

/* A host's first process with such a lock joins the first row, its second the second, and so on. */
static LockRow *get_row(Image *image, const LockOrigin *origin, const LockName *name)
{
	LockProfile *locks = lock_profile(image->profile);
	g_autofree char *identity = identify(image, origin, name);
	char *on_host = g_strdup_printf("%s on %s", identity, image->process->host);
	Key key = { { g_string_chunk_insert_const(image->profile->texts, identity) },
		    GPOINTER_TO_UINT(g_hash_table_lookup(locks->index, on_host)) };
	LockRow blank = {
		.name = name->name,
		.kind = origin->lock.kind,
		.shared = origin->lock.flags & LOCK_SHARED,
		.file = name->file,
		.line = name->line,
		.origin_kind = name->origin_site ? origin->origin_kind : ORIGIN_UNKNOWN,
		.origin_site = name->origin_site,
		.origin_stack = name->origin_stack,
	};
	GPtrArray *rows = wait_kind_has_holder(blank.kind) ? locks->locks : locks->waits;
	LockRow *row = get_entry(image, rows, key, &blank, sizeof blank);

	/* The index also counts the rows that each host has joined. */
	g_hash_table_insert(locks->index, on_host, GUINT_TO_POINTER(key.variant + 1));
	if (!row->parts) {
		row->parts = g_ptr_array_new_with_free_func(g_free);
		row->holders = g_ptr_array_new_with_free_func(free_holder);
		row->waiters = g_ptr_array_new_with_free_func(free_waiter);
		row->sites = g_ptr_array_new_with_free_func(free_site);
		row->worst_waits = g_ptr_array_new_with_free_func(g_free);
	}
	return row;
}

/* The locks of one image that share a row share a part. @parts has those that the image has made.
 */
static LockPart *get_part(GHashTable *parts, Image *image, const LockOrigin *origin,
			  const LockName *name)
{
	/* Static variables may share a name and have no known file, so their addresses count too.
	 */
	bool alone = !name->origin_site && name->name == name->group;
	g_autofree char *key =
		g_strdup_printf("%d %s %s:%u %p %" G_GUINT64_FORMAT, origin->lock.kind, name->group,
				name->file ? name->file : "", name->line,
				(const void *)name->binary, alone ? origin->lock.address : 0);
	LockPart *part = g_hash_table_lookup(parts, key);

	if (part) {
		part->row->name = name->group;
		return part;
	}
	part = g_new(LockPart, 1);
	*part = (LockPart){ .row = get_row(image, origin, name),
			    .process = image->process,
			    .address = origin->lock.address & ADDRESS_MASK };
	if (part->row->name != name->name)
		part->row->name = name->group;
	g_ptr_array_add(part->row->parts, part);
	g_hash_table_insert(parts, g_steal_pointer(&key), part);
	return part;
}

void lock_rows_add(Image *image)
{
	g_autoptr(GHashTable) parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const GPtrArray *all_stats = lock_index_all(contention_lock_index(contention_of(image)));

	for_each_item(LockStats *, stats, all_stats) {
		if (!stats->durations.count && g_hash_table_size(stats->tallies) == 0)
			continue;

		LockName name = lock_naming_name(image, &stats->origin);

		if (name.is_lttng)
			continue;

		LockPart *part = get_part(parts, image, &stats->origin, &name);

		stats->row = part->row;
		part->count += stats->count;
		histogram_merge(&part->durations, &stats->durations);
		part->row->count_is_minimum |= stats->has_uncounted;
		part->row->unfinished += stats->unfinished;
		part->row->timeouts += stats->timeouts;
		part->row->handoffs += stats->handoffs;
		histogram_merge(&part->row->awaited_holds, &stats->awaited_holds);
		add_waiting(part->row, image, stats);
		add_worst_waits(part->row, image, stats);
		add_tallies(part->row, image, stats);
	}
}

static void finish_row(LockRow *row)
{
	for_each_item(LockPart *, part, row->parts) {
		part->waits = part->durations.count;
		part->wait_ns = part->durations.sum;
		part->p99_ns = histogram_percentile(&part->durations, 99);
		part->longest_ns = part->durations.max;
		part->count = MAX(part->count, 1);
		row->count = MAX(row->count, part->count);
		histogram_merge(&row->durations, &part->durations);
		histogram_clear(&part->durations);
	}
	row->waits = row->durations.count;
	row->wait_ns = row->durations.sum;
	row->p99_ns = histogram_percentile(&row->durations, 99);
	row->longest_ns = row->durations.max;
	row->median_hold_ns = histogram_percentile(&row->awaited_holds, 50);

	sort_by_size(row->parts, LockPart, wait_ns);
	row->process = ((const LockPart *)row->parts->pdata[0])->process;
	row->address = ((const LockPart *)row->parts->pdata[0])->address;
	sort_by_size(row->waiters, WaiterRow, wait_ns);
	sort_by_size(row->holders, HolderRow, blame_ns);
	sort_by_size(row->sites, SiteRow, tally.failed_tries);
	sort_by_size(row->sites, SiteRow, tally.holds.sum);
	for_each_item(const HolderRow *, holder, row->holders) {
		sort_by_size(holder->pairings, Pairing, wait_ns);
		sort_by_size(holder->chains, ChainRow, wait_ns);
	}
}

static void finish_rows(GPtrArray *rows)
{
	for_each_item(LockRow *, row, rows)
		finish_row(row);
	sort_by_size(rows, LockRow, tally.failed_tries);
	sort_by_size(rows, LockRow, tally.holds.sum);
	sort_by_size(rows, LockRow, wait_ns);
}

void lock_rows_finish(LockProfile *locks)
{
	g_hash_table_remove_all(locks->index);
	finish_rows(locks->locks);
	finish_rows(locks->waits);
}
