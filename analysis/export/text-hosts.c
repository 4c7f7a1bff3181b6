/* The text report's breakdown by host. */
#include <inttypes.h>

#include "analysis/export/text-sections.h"
#include "analysis/profile/hosts.h"

#define HOSTS_LISTED 20
#define PARTS_SHOWN 6
#define FIXED_COLUMNS 3

typedef struct {
	const Host *host;
	HostTotals totals;
} HostRow;

static bool is_shown(const TextWriter *out, const Profile *profile, Metric metric)
{
	static const Report reports[METRICS] = {
		[METRIC_LOCK_WAIT] = REPORT_LOCKS,  [METRIC_ALLOC_COUNT] = REPORT_HEAP,
		[METRIC_ALLOC_BYTES] = REPORT_HEAP, [METRIC_PEAK_BYTES] = REPORT_HEAP,
		[METRIC_LIVE_BYTES] = REPORT_HEAP,  [METRIC_CALL_TIME] = REPORT_CALLS,
		[METRIC_CALL_COUNT] = REPORT_CALLS, [METRIC_CPU] = REPORT_CPU,
	};
	Report report = out->style->report;

	/* The blame's total is the waiting's. */
	return metric != METRIC_LOCK_BLAME && profile->coverage[metric] != COVERAGE_NONE &&
	       (report == REPORT_OVERVIEW || report == reports[metric]);
}

static int compare_rows(const void *first, const void *second, void *metric)
{
	uint64_t a = ((const HostRow *)first)->totals.metrics[*(Metric *)metric];
	uint64_t b = ((const HostRow *)second)->totals.metrics[*(Metric *)metric];

	return (a < b) - (a > b);
}

static void add_row(TextTable *table, const Profile *profile, const HostRow *row)
{
	char *cells[FIXED_COLUMNS + METRICS] = { g_strdup(row->host->name),
						 format_amount(row->totals.processes, UNIT_COUNT),
						 format_duration(row->totals.duration_ns) };

	for (Metric metric = 0; metric < METRICS; metric++) {
		cells[FIXED_COLUMNS + metric] =
			host_total_is_unknown(&row->totals, metric)
				? g_strdup("unknown")
				: format_figure(row->totals.metrics[metric],
						metric_info(metric)->unit,
						profile->coverage[metric] == COVERAGE_SAMPLED);
	}
	text_table_add(table, cells, G_N_ELEMENTS(cells));
}

void text_print_hosts(const TextWriter *out, const Profile *profile)
{
	if (profile->hosts->len < 2)
		return;

	const char *headings[FIXED_COLUMNS + METRICS] = { "HOSTS", "processes", "traced" };
	unsigned listed = text_row_limit(out, HOSTS_LISTED);
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(HostRow));
	Metric first = 0;

	for (Metric metric = METRICS; metric-- > 0;) {
		if (is_shown(out, profile, metric)) {
			headings[FIXED_COLUMNS + metric] = metric_info(metric)->name;
			first = metric;
		}
	}
	for (unsigned i = 0; i < profile->hosts->len; i++) {
		const Host *host = profile->hosts->pdata[i];
		HostRow row = { host, host_totals(profile, host) };

		g_array_append_val(rows, row);
	}
	g_array_sort_with_data(rows, compare_rows, &first);

	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for (unsigned i = 0; i < MIN(rows->len, listed); i++)
		add_row(table, profile, &g_array_index(rows, HostRow, i));
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, rows->len, listed);
}

void text_print_lock_hosts(const TextWriter *out, const Profile *profile, const LockRow *row)
{
	unsigned shown = MAX(out->style->top, PARTS_SHOWN);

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
