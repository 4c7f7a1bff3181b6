/* Writes the text that ranks what threads waited for, and explains the largest rows. */
#include <inttypes.h>

#include "analysis/subjects/locks/internal-locks.h"

#define LOCKS_LISTED 20
#define LOCKS_EXPLAINED 5
#define WAITS_LISTED 8
#define WAITS_EXPLAINED 3
#define HOLDERS_SHOWN 6
#define DETAILS_SHOWN 3
#define PARTS_SHOWN 6
#define SHARE_SHOWN_MIN 0.005

static char *count_text(uint64_t count)
{
	return g_strdup_printf("%" PRIu64, count);
}

/* Every file lock is shared between processes, and "shared" would suggest a lock for reading. */
char *lock_kind_text(const LockRow *row)
{
	return g_strconcat(row->shared && row->kind != LOCK_FILE ? "shared " : "",
			   wait_kind_of(row->kind)->name, NULL);
}

static char *title_of(const Profile *profile, const LockRow *row)
{
	g_autofree char *rank = lock_rank_text(lock_profile(profile), row);
	g_autofree char *count = g_strdup_printf(
		" (%s%" PRIu64 " of them)", row->count_is_minimum ? "at least " : "", row->count);
	bool many =
		(row->count > 1 || row->count_is_minimum) && !wait_kind_is_for_thread(row->kind);

	return g_strdup_printf("%-2s %s%s", rank, row->name, many ? count : "");
}

static void print_table(const TextWriter *out, const Profile *profile, const char *title,
			const GPtrArray *rows, unsigned listed)
{
	bool holds = lock_profile(profile)->has_all_locks && rows == lock_profile(profile)->locks;
	const char *headings[] = { title,
				   "kind",
				   profile->hosts->len > 1       ? "host"
				   : profile->processes->len > 1 ? "pid"
								 : NULL,
				   "waited",
				   "waits",
				   "p99",
				   "longest",
				   holds ? "taken" : NULL,
				   holds ? "held" : NULL };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(rows->len, listed); i++) {
		const LockRow *row = rows->pdata[i];
		char *cells[] = {
			title_of(profile, row),
			lock_kind_text(row),
			row->parts->len > 1 ? g_strdup_printf("%u hosts", row->parts->len)
					    : g_strdup(row->process->label),
			format_duration(row->wait_ns),
			count_text(row->waits),
			format_duration(row->p99_ns),
			format_duration(row->longest_ns),
			count_text(row->tally.acquisitions),
			format_duration(row->tally.holds.sum),
		};

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, rows->len, listed);
}

/* Returns text such as "(caused 1.2 ms, 3 threads)". */
static char *format_remark(const char *verb, uint64_t ns, const char *manner,
			   const ThreadSet *threads)
{
	g_autofree char *duration = format_duration(ns);
	GString *remark = g_string_new(NULL);

	g_string_printf(remark, "(%s%s%s%s", verb, duration, manner, threads->count ? ", " : "");
	format_threads(threads, remark);
	return g_string_free(g_string_append_c(remark, ')'), false);
}

void text_print_waiter(const TextWriter *out, const char *share, const WaiterRow *waiter,
		       uint64_t wait_ns)
{
	const char *manner = waiter->reader    ? ", to read"
			     : waiter->retakes ? ", after a condition wait"
					       : "";
	g_autofree char *remark = format_remark("", wait_ns, manner, &waiter->threads);

	text_stack(out, share, "waited in", waiter->stack, remark);
}

static void print_waiters(const TextWriter *out, const HolderRow *holder)
{
	for (unsigned i = 0; i < MIN(holder->pairings->len, DETAILS_SHOWN); i++) {
		const Pairing *pairing = holder->pairings->pdata[i];

		text_print_waiter(out, "", pairing->waiter, pairing->wait_ns);
	}
	text_more_details(out, holder->pairings->len, DETAILS_SHOWN);
}

static void print_chains(const TextWriter *out, const HolderRow *holder)
{
	for (unsigned i = 0; i < MIN(holder->chains->len, DETAILS_SHOWN); i++) {
		const ChainRow *chain = holder->chains->pdata[i];
		double fraction = (double)chain->wait_ns / (double)holder->blame_ns;
		bool longer = chain->root_lock != chain->lock;
		g_autofree char *remark =
			format_remark("caused ", chain->wait_ns, "", &chain->threads);
		g_autofree char *text = g_strdup_printf(
			"for %.0f%% of that, the holder was itself waiting for %s%s%s",
			100 * fraction, chain->lock, longer ? ", and so for " : "",
			longer ? chain->root_lock : "");

		if (fraction < SHARE_SHOWN_MIN)
			return;
		text_stack(out, "", "blocked", NULL, text);
		text_stack(out, "", "root", chain->root, remark);
	}
}

/* The lock itself has named its holder, who took it before an attach, say. */
static void print_unknown_stack(const TextWriter *out, const char *share, const HolderRow *holder,
				const char *remark)
{
	g_autofree char *text = g_strconcat("the holder's stack was not seen ", remark, NULL);

	text_stack(out, share, "held by", holder->stack, text);
}

static void print_holder(const TextWriter *out, const LockRow *row, const HolderRow *holder,
			 bool is_first)
{
	bool held = wait_kind_has_holder(row->kind);
	const Stack *site = holder_row_site(holder);
	const char *meanings[] = {
		[CAUSE_WAKE_UP] = held ? "the lock was free, and the waiter not yet running"
				  : wait_kind_of(row->kind)->retakes_mutex
					  ? "signalled, and not yet running or without its mutex"
					  : "released, and not yet running",
		[CAUSE_WEFT] = "weft itself held a thread up",
		[CAUSE_UNKNOWN] =
			held ? "the holder was not seen" : "nobody was seen to end the wait",
		[CAUSE_TIME_OUT] = "nobody came before the deadline",
	};
	g_autofree char *share = format_percent(holder->blame_ns, row->wait_ns);
	g_autofree char *remark =
		format_remark(held ? "caused " : "", holder->blame_ns,
			      holder->reader ? ", to read" : "", &holder->threads);

	if (holder->kind == CAUSE_THREAD)
		text_stack(out, share, held ? "held by" : "ended by", holder->stack, remark);
	else if (holder->kind == CAUSE_UNKNOWN && held && holder->threads.count)
		print_unknown_stack(out, share, holder, remark);
	else
		text_stack(out, share, "", holder->stack, meanings[holder->kind]);
	if (site && site->frames[0] != holder->stack->frames[0])
		text_stack(out, "", "locked in", site, NULL);
	if (holder->release == RELEASE_BY_OTHER_THREAD)
		text_stack(out, "", "released", holder->released_at, "(by another thread)");
	else if (holder->release == RELEASE_BY_DEATH)
		text_stack(out, "", "released", NULL,
			   row->kind == LOCK_FILE ? "when the holder's process ended"
						  : "when the holder died, with EOWNERDEAD");
	for_each_element(const HolderDetail *, detail, holder->details) {
		if (detail->data)
			detail->kind->write_text(out, detail->data);
	}
	print_chains(out, holder);
	if (is_first || (holder->kind != CAUSE_WAKE_UP && holder->kind != CAUSE_WEFT))
		print_waiters(out, holder);
}

/* A row that is shown @in_full leaves out nothing but what --top does. */
static void print_holders(const TextWriter *out, const LockRow *row, bool in_full)
{
	unsigned limit = in_full ? text_row_limit(out, UINT_MAX) : HOLDERS_SHOWN;
	uint64_t least = in_full ? 0 : (uint64_t)((double)row->wait_ns * SHARE_SHOWN_MIN);
	uint64_t rest = row->wait_ns;
	unsigned shown = 0;

	for (; shown < MIN(row->holders->len, limit); shown++) {
		const HolderRow *holder = row->holders->pdata[shown];

		if (shown > 0 && holder->blame_ns < least)
			break;
		print_holder(out, row, holder, shown == 0);
		rest -= holder->blame_ns;
	}
	if (rest > least)
		text_more_shares(out, row->holders->len - shown, rest, row->wait_ns);
}

static void print_sites(const TextWriter *out, const LockRow *row, bool in_full)
{
	unsigned limit = in_full ? text_row_limit(out, UINT_MAX) : HOLDERS_SHOWN;

	for (unsigned i = 0; i < MIN(row->sites->len, limit); i++) {
		const SiteRow *site = row->sites->pdata[i];
		const Tally *tally = &site->tally;
		g_autofree char *total = format_duration(tally->holds.sum);
		g_autofree char *p99 = format_duration(histogram_percentile(&tally->holds, 99));
		g_autofree char *longest = format_duration(tally->holds.max);
		g_autoptr(GString) remark = g_string_new("(");

		if (tally->acquisitions)
			g_string_append_printf(remark, "%" PRIu64 " time%s", tally->acquisitions,
					       format_plural(tally->acquisitions));
		if (tally->holds.count)
			g_string_append_printf(remark, ", held %s", total);
		if (tally->holds.count > 1)
			g_string_append_printf(remark, ", p99 %s, longest %s", p99, longest);
		if (tally->failed_tries)
			g_string_append_printf(remark, "%s%" PRIu64 " failed",
					       tally->acquisitions ? "; " : "",
					       tally->failed_tries);
		text_stack(out, "", tally->acquisitions ? "taken in" : "tried in", site->stack,
			   g_string_append_c(remark, ')')->str);
	}
	text_more_details(out, row->sites->len, limit);
}

static void print_hosts(const TextWriter *out, const Profile *profile, const LockRow *row)
{
	unsigned shown = MAX(out->options->top, PARTS_SHOWN);

	if (profile->hosts->len < 2 || !row->wait_ns)
		return;
	for (unsigned i = 0; i < MIN(row->parts->len, shown); i++) {
		const LockPart *part = row->parts->pdata[i];
		g_autofree char *waited = format_duration(part->wait_ns);
		g_autofree char *longest = format_duration(part->longest_ns);
		g_autofree char *text = g_strdup_printf(
			"%s   %.0f%%   (%s in %" PRIu64 " wait%s, longest %s, pid %d)",
			part->process->host, 100.0 * (double)part->wait_ns / (double)row->wait_ns,
			waited, part->waits, format_plural(part->waits), longest,
			part->process->pid);

		text_stack(out, "", "on host", NULL, text);
	}
	text_more_details(out, row->parts->len, shown);
}

static void append_count(GString *text, uint64_t count, const char *one, const char *many)
{
	if (count)
		g_string_append_printf(text, "   %" PRIu64 " %s", count, count == 1 ? one : many);
}

void text_print_lock_row(const TextWriter *out, const Profile *profile, const LockRow *row)
{
	bool in_full = row == lock_profile(profile)->chosen;
	g_autofree char *name = title_of(profile, row);
	g_autofree char *file = row->file ? g_path_get_basename(row->file) : NULL;
	g_autoptr(GString) title = g_string_new(name);

	if (file)
		g_string_append_printf(title, " (%s:%u)", file, row->line);
	else if (row->origin_site && row->count == 1 && !row->count_is_minimum &&
		 row->parts->len == 1 && !wait_kind_is_for_thread(row->kind) &&
		 row->kind != LOCK_FILE)
		g_string_append_printf(title, " (at 0x%" PRIx64 ")", row->address);
	append_count(title, row->unfinished, "unfinished wait", "unfinished waits");
	append_count(title, row->timeouts, "time-out", "time-outs");
	append_count(title, row->tally.failed_tries, "failed try", "failed tries");
	text_heading(out, STYLE_BOLD, "%s", title->str);
	print_holders(out, row, in_full);
	print_sites(out, row, in_full);
	print_hosts(out, profile, row);
}

static void print_section(const TextWriter *out, const Profile *profile, const char *title,
			  const GPtrArray *rows, unsigned listed, unsigned explained)
{
	/* Rows with nothing but failed tries would make a table of zeroes. */
	if (((const LockRow *)rows->pdata[0])->waits || lock_profile(profile)->has_all_locks)
		print_table(out, profile, title, rows, text_row_limit(out, listed));
	for (unsigned i = 0; i < MIN(rows->len, text_row_limit(out, explained)); i++)
		text_print_lock_row(out, profile, rows->pdata[i]);
}

void text_print_locks(const TextWriter *out, const Profile *profile)
{
	const GPtrArray *locks = lock_profile(profile)->locks;

	if (!lock_profile(profile)->has_lock_events)
		text_heading(out, STYLE_PLAIN, "LOCKS   not recorded");
	else if ((locks->len == 0 || ((const LockRow *)locks->pdata[0])->waits == 0) &&
		 !internal_locks_wait_ns(profile))
		text_heading(out, STYLE_PLAIN,
			     "LOCKS   no contention: the trace has no wait for a lock");
	if (locks->len)
		print_section(out, profile, "LOCKS", locks, LOCKS_LISTED, LOCKS_EXPLAINED);
	internal_locks_print(out, profile);
}

void text_print_waits(const TextWriter *out, const Profile *profile)
{
	if (lock_profile(profile)->waits->len)
		print_section(out, profile, "OTHER WAITS", lock_profile(profile)->waits,
			      WAITS_LISTED, WAITS_EXPLAINED);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	if (lock_profile(profile)->chosen) {
		text_print_one_lock(out, profile, lock_profile(profile)->chosen);
		return;
	}
	text_print_locks(out, profile);
	text_print_waits(out, profile);
	text_print_inversions(out, profile);
}

const Report lock_report = {
	.name = "locks",
	.help = "Rank locks by the time that threads waited for them, and show who\n"
		"held each while who waited.",
	.page_view = "locks",
	.subject = &lock_subject,
	.write_text = write_text,
};
