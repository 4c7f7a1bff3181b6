/* Writes one lock in full: its holders, its waiters, a histogram of its waits, and the worst. */
#include <inttypes.h>

#include "analysis/subjects/locks/lock-output.h"

#define BAR_WIDTH_MAX 50
#define BAR_COLUMN 38

static void print_totals(const TextWriter *out, const Profile *profile, const LockRow *row)
{
	g_autofree char *kind = lock_kind_text(row);
	g_autofree char *total = format_duration(row->wait_ns);
	g_autofree char *median = format_duration(histogram_percentile(&row->durations, 50));
	g_autofree char *p99 = format_duration(row->p99_ns);
	g_autofree char *longest = format_duration(row->longest_ns);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s   %s in %" PRIu64 " wait%s", kind, total, row->waits,
			format_plural(row->waits));
	if (row->waits > 1)
		g_string_append_printf(text, "   median %s   p99 %s   longest %s", median, p99,
				       longest);
	if (profile->processes->len > 1 && row->parts->len == 1 && !row->shared)
		g_string_append_printf(text, "   pid %s", row->process->label);
	text_heading(out, STYLE_BOLD, "%s   %s", wait_kind_has_holder(row->kind) ? "LOCK" : "WAIT",
		     text->str);
}

static void print_waiters(const TextWriter *out, const LockRow *row)
{
	unsigned shown = text_row_limit(out, row->waiters->len);

	text_heading(out, STYLE_BOLD, "WAITERS");
	for (unsigned i = 0; i < MIN(row->waiters->len, shown); i++) {
		const WaiterRow *waiter = row->waiters->pdata[i];
		g_autofree char *share = format_percent(waiter->wait_ns, row->wait_ns);

		text_print_waiter(out, share, waiter, waiter->wait_ns);
	}
	text_more_details(out, row->waiters->len, shown);
}

static void print_histogram(const TextWriter *out, const LockRow *row)
{
	g_autoptr(GArray) bins = histogram_bins(&row->durations);
	long width = CLAMP(out->options->width - BAR_COLUMN, 1, BAR_WIDTH_MAX);
	uint64_t most = 1;

	for_each_element(const HistogramBin *, bin, bins)
		most = MAX(most, bin->count);
	text_heading(out, STYLE_BOLD, "WAITS BY LENGTH");
	for_each_element(const HistogramBin *, bin, bins) {
		g_autofree char *from = format_duration(bin->from);
		g_autofree char *to = format_duration(bin->to);
		g_autofree char *count = format_amount(bin->count, UNIT_COUNT);
		size_t length = (size_t)((double)bin->count / (double)most * (double)width);
		g_autofree char *bar = g_strnfill(MAX(length, 1), '#');

		text_print(out, STYLE_PLAIN, "   %8s to %-8s %11s", from, to, count);
		if (bin->count)
			text_print(out, STYLE_DIM, "   %s", bar);
		text_end_line(out);
	}
}

static char *describe_thread(const ThreadName *thread)
{
	return g_strdup_printf("(thread %d%s%s)", thread->tid, *thread->name ? " " : "",
			       thread->name);
}

static void print_worst_wait(const TextWriter *out, const Profile *profile, const LockRow *row,
			     const WorstWaitRow *wait)
{
	g_autofree char *length = format_duration(wait->wait_ns);
	g_autofree char *from = text_format_time(out, profile, wait->began_ns);
	g_autofree char *to = text_format_time(out, profile, wait->began_ns + wait->wait_ns);
	g_autofree char *waiter = describe_thread(&wait->thread);
	g_autofree char *holder = wait->holder.tid ? describe_thread(&wait->holder) : NULL;

	text_print(out, STYLE_BOLD, "%*s%s", TEXT_RANK_WIDTH, "", length);
	text_print(out, STYLE_PLAIN, "   from %s to %s%s", from, to,
		   wait->timed_out    ? ", when it timed out"
		   : wait->unfinished ? ", when it had not ended"
				      : "");
	text_end_line(out);
	text_stack(out, "", "waited in", wait->stack, waiter);
	if (wait->holder_stack)
		text_stack(out, "", wait_kind_has_holder(row->kind) ? "held by" : "ended by",
			   wait->holder_stack, holder);
}

void text_print_one_lock(const TextWriter *out, const Profile *profile, const LockRow *row)
{
	unsigned shown = text_row_limit(out, WORST_WAITS_KEPT);

	print_totals(out, profile, row);
	text_print_lock_row(out, profile, row);
	if (!row->waits)
		return;
	print_waiters(out, row);
	print_histogram(out, row);
	/* With --min-wait, all of its waits may be in sums. */
	if (row->worst_waits->len)
		text_heading(out, STYLE_BOLD, "WORST WAITS");
	for (unsigned i = 0; i < MIN(row->worst_waits->len, shown); i++)
		print_worst_wait(out, profile, row, row->worst_waits->pdata[i]);
}
