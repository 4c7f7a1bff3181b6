/* Writes the text report's table that compares the hosts. */
#include "analysis/export/export.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/subjects.h"

#define HOSTS_LISTED 20
#define FIXED_COLUMNS 3

typedef struct {
	const Host *host;
	uint64_t sort_key;
} HostRow;

static bool is_shown(const Profile *profile, const Report *report, const Metric *metric)
{
	return !metric->repeats_total && !metric->is_mostly_idle &&
	       metric_coverage(profile, metric) != COVERAGE_NONE &&
	       (!report || report->subject == metric->subject);
}

static void add_row(TextTable *table, const Profile *profile, const Host *host,
		    const Metric *const *metrics)
{
	HostSummary summary = host_summary(profile, host);
	char *cells[FIXED_COLUMNS + METRICS_MAX] = { g_strdup(host->name),
						     format_amount(summary.processes, UNIT_COUNT),
						     format_duration(summary.duration_ns) };
	size_t count = FIXED_COLUMNS;

	for_each_metric(metric, metrics) {
		HostTotal total = metric_host_total(profile, metric, host);
		bool is_sampled = metric_coverage(profile, metric) == COVERAGE_SAMPLED;

		cells[count++] = total.is_unknown
					 ? g_strdup("unknown")
					 : format_figure(total.value, metric->unit, is_sampled);
	}
	text_table_add(table, cells, count);
}

void text_print_hosts(const TextWriter *out, const Profile *profile, const Report *report)
{
	if (profile->hosts->len < 2)
		return;

	const char *headings[FIXED_COLUMNS + METRICS_MAX] = { "HOSTS", "processes", "traced" };
	const Metric *shown[METRICS_MAX + 1] = { NULL };
	size_t count = 0;
	unsigned listed = text_row_limit(out, HOSTS_LISTED);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);

	for_each_metric(metric, subjects_metrics()) {
		if (is_shown(profile, report, metric)) {
			headings[FIXED_COLUMNS + count] = metric->name;
			shown[count++] = metric;
		}
	}
	for_each_item(const Host *, host, profile->hosts) {
		HostRow row = {
			host,
			metric_host_total(profile, shown[0] ?: subjects_metrics()[0], host).value
		};

		g_ptr_array_add(rows, g_memdup2(&row, sizeof row));
	}
	sort_by_size(rows, HostRow, sort_key);

	TextTable *table = text_table_new(out, headings, FIXED_COLUMNS + count);

	for (unsigned i = 0; i < MIN(rows->len, listed); i++)
		add_row(table, profile, ((HostRow *)rows->pdata[i])->host, shown);
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, rows->len, listed);
}
