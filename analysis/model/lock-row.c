#include "analysis/model/lock-row.h"

#include <inttypes.h>

#include "analysis/model/sort.h"

static bool is_tracer(Location location)
{
	if (!location.binary)
		return false;

	g_autofree char *name = g_path_get_basename(binary_path(location.binary));

	return g_str_has_prefix(name, "liblttng-ust") || g_str_has_prefix(name, "libweft-");
}

/* A wrapper is in the stack of whatever it calls, such as the destructors that dlclose runs. */
static void expand(Image *image, const RawStack *raw, size_t first, GPtrArray *frames)
{
	for (size_t i = first; i < raw->depth; i++) {
		Location location = image_locate(image, raw->frames[i]);

		if (frames->len == 0 || !is_tracer(location))
			stacks_expand(image->profile->stacks, location.binary, location.address,
				      frames);
	}
}

static const Stack *resolve(Image *image, const RawStack *raw)
{
	if (!raw)
		return stacks_label(image->profile->stacks, LABEL_NO_STACK);

	g_autoptr(GPtrArray) frames = g_ptr_array_new();

	expand(image, raw, 0, frames);
	return stacks_intern(image->profile->stacks, frames, raw->truncated);
}

static bool calls_release(Location call)
{
	const char *callee = binary_imported_callee(call.binary, call.address + 1);

	return callee && (g_str_equal(callee, "pthread_mutex_unlock") ||
			  g_str_has_prefix(callee, "pthread_cond_"));
}

/*
 * Only the unlock is unwound, but the place to show is where the lock was taken. Returns the first
 * frame of @unlock that is a caller of that place, or -1 if there is no telling.
 */
static ssize_t find_callers(const Image *image, Location taken, const RawStack *unlock)
{
	for (size_t i = 0; taken.binary && i < unlock->depth; i++) {
		Location frame = image_locate(image, unlock->frames[i]);

		if (frame.binary == taken.binary &&
		    binary_same_function(frame.binary, frame.address, taken.address))
			return i + 1;
	}

	Location innermost = image_locate(image, unlock->frames[0]);

	if (!innermost.binary || binary_state(innermost.binary) >= BINARY_MISSING)
		return -1;
	/* If that frame called something else, the unlock was a tail call, whose frame is gone. */
	return calls_release(innermost) ? -1 : 0;
}

static const Stack *resolve_holder(Image *image, const RawStack *site, const RawStack *unlock)
{
	if (!site || !unlock || site == unlock)
		return resolve(image, site ? site : unlock);

	ssize_t callers = find_callers(image, image_locate(image, site->frames[0]), unlock);

	if (callers < 0)
		return resolve(image, unlock);

	g_autoptr(GPtrArray) frames = g_ptr_array_new();

	expand(image, site, 0, frames);
	expand(image, unlock, callers, frames);
	return stacks_intern(image->profile->stacks, frames, unlock->truncated);
}

static HolderRow identify_holder(Image *image, Party party)
{
	static const char *const labels[] = {
		[PARTY_WAKE_UP] = "[wake-up]",
		[PARTY_WEFT] = "[weft]",
		[PARTY_UNKNOWN] = "[unknown]",
	};
	const RawStack *site = image_stack(image, party.site);

	if (party.kind != PARTY_THREAD)
		return (HolderRow){ .kind = party.kind,
				    .stack = stacks_label(image->profile->stacks,
							  labels[party.kind]) };
	return (HolderRow){
		.stack = resolve_holder(image, site, image_stack(image, party.stack)),
		.acquired_at = site ? resolve(image, site) : NULL,
	};
}

static unsigned hash_holder(const void *holder)
{
	return g_direct_hash(((const HolderRow *)holder)->stack);
}

static gboolean holders_are_equal(const void *first, const void *second)
{
	const HolderRow *a = first;
	const HolderRow *b = second;

	return a->stack == b->stack && a->acquired_at == b->acquired_at;
}

static void pair(HolderRow *holder, const WaiterRow *waiter, uint64_t ns)
{
	holder->blame_ns += ns;
	for (unsigned i = 0; i < holder->pairings->len; i++) {
		Pairing *pairing = holder->pairings->pdata[i];

		if (pairing->waiter == waiter) {
			pairing->wait_ns += ns;
			return;
		}
	}
	g_ptr_array_add(holder->pairings, g_memdup2(&(Pairing){ waiter, ns }, sizeof(Pairing)));
}

/* Returns each Waiter's row. */
static GHashTable *add_waiters(LockRow *row, Image *image, const Ledger *ledger)
{
	g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
	GHashTable *by_waiter = g_hash_table_new(NULL, NULL);
	GHashTableIter iterator;
	Waiter *waiter;

	g_hash_table_iter_init(&iterator, ledger->waiters);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&waiter)) {
		if (!waiter->waits)
			continue;

		const Stack *stack = resolve(image, image_stack(image, waiter->stack));
		WaiterRow *merged = g_hash_table_lookup(by_stack, stack);

		if (!merged) {
			merged = g_new0(WaiterRow, 1);
			merged->stack = stack;
			g_hash_table_insert(by_stack, (void *)stack, merged);
			g_ptr_array_add(row->waiters, merged);
		}
		merged->waits += waiter->waits;
		merged->wait_ns += waiter->wait_ns;
		thread_set_merge(&merged->threads, &waiter->threads);
		g_hash_table_insert(by_waiter, waiter, merged);
	}
	return by_waiter;
}

static void add_holders(LockRow *row, Image *image, const Ledger *ledger, GHashTable *waiters)
{
	g_autoptr(GHashTable) known = g_hash_table_new(hash_holder, holders_are_equal);
	GHashTableIter iterator;
	const Bill *bill;

	g_hash_table_iter_init(&iterator, ledger->bills);
	while (g_hash_table_iter_next(&iterator, (void **)&bill, NULL)) {
		HolderRow wanted = identify_holder(image, bill->party);
		HolderRow *holder = g_hash_table_lookup(known, &wanted);

		if (!holder) {
			holder = g_memdup2(&wanted, sizeof wanted);
			holder->pairings = g_ptr_array_new_with_free_func(g_free);
			g_hash_table_add(known, holder);
			g_ptr_array_add(row->holders, holder);
		}
		thread_set_merge(&holder->threads, &bill->holders);
		pair(holder, g_hash_table_lookup(waiters, bill->waiter), bill->ns);
	}
}

static void name(LockRow *row, Location location)
{
	DataPlace place;

	if (!location.binary || !binary_data_at(location.binary, location.address, &place)) {
		row->name = g_strdup_printf("0x%" PRIx64, row->address);
		return;
	}
	row->name = place.offset ? g_strdup_printf("%s+0x%" PRIx64, place.name, place.offset)
				 : g_strdup(place.name);
	row->file = place.file;
	row->line = place.line;
}

static void free_waiter(void *waiter)
{
	thread_set_clear(&((WaiterRow *)waiter)->threads);
	g_free(waiter);
}

static void free_holder(void *pointer)
{
	HolderRow *holder = pointer;

	thread_set_clear(&holder->threads);
	g_ptr_array_unref(holder->pairings);
	g_free(holder);
}

LockRow *lock_row_new(Image *image, const Ledger *ledger)
{
	Location location = image_locate(image, (RawFrame){ ledger->address, ledger->module });

	if (is_tracer(location))
		return NULL;

	LockRow *row = g_new(LockRow, 1);

	*row = (LockRow){
		.process = image->process,
		.address = ledger->address,
		.kind = ledger->kind,
		.waits = ledger->durations.count,
		.unfinished = ledger->unfinished,
		.wait_ns = ledger->durations.sum,
		.p99_ns = histogram_percentile(&ledger->durations, 99),
		.longest_ns = ledger->durations.max,
		.holders = g_ptr_array_new_with_free_func(free_holder),
		.waiters = g_ptr_array_new_with_free_func(free_waiter),
	};
	name(row, location);

	g_autoptr(GHashTable) waiters = add_waiters(row, image, ledger);

	add_holders(row, image, ledger, waiters);
	sort_by_size(row->waiters, WaiterRow, wait_ns);
	sort_by_size(row->holders, HolderRow, blame_ns);
	for (unsigned i = 0; i < row->holders->len; i++)
		sort_by_size(((HolderRow *)row->holders->pdata[i])->pairings, Pairing, wait_ns);
	return row;
}

void lock_row_free(LockRow *row)
{
	g_ptr_array_unref(row->holders);
	g_ptr_array_unref(row->waiters);
	g_free(row->name);
	g_free(row);
}
