/* Writes the text report's table of each host's totals. */
#include "analysis/export/export.h"
#include "analysis/subjects/hosts/hosts-profile.h"
#include "analysis/subjects/subjects.h"

#define HOSTS_LISTED 20
#define FIXED_COLUMNS 4

static bool is_shown(const Profile *profile, const Report *report, const Metric *metric)
{
	return !metric->repeats_total && !metric->is_mostly_idle &&
	       metric_coverage(profile, metric) != COVERAGE_NONE &&
	       (!report || report == &hosts_report || report->subject == metric->subject);
}

static bool is_outlier(const Profile *profile, const Host *host)
{
	const HostsProfile *hosts = hosts_profile(profile);
	const HostRow *row = hosts ? hosts_find_row(hosts, host->name) : NULL;

	return row && row->oddities->len;
}

/* The hosts go by their rates, since the highest total is only that of the busiest. */
static const Host *host_at(const Profile *profile, unsigned rank)
{
	const HostsProfile *hosts = hosts_profile(profile);

	return hosts ? ((const HostRow *)hosts->rows->pdata[rank])->host
		     : profile->hosts->pdata[rank];
}

static void add_row(TextTable *table, const Profile *profile, const Host *host,
		    const Metric *const *metrics)
{
	HostSummary summary = host_summary(profile, host);
	char *cells[FIXED_COLUMNS + METRICS_MAX] = {
		g_strdup(host->name), g_strdup(is_outlier(profile, host) ? "yes" : ""),
		format_amount(summary.processes, UNIT_COUNT), format_duration(summary.duration_ns)
	};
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

	const char *headings[FIXED_COLUMNS + METRICS_MAX] = {
		"HOSTS", is_outlier(profile, host_at(profile, 0)) ? "outlier" : NULL, "processes",
		"traced"
	};
	const Metric *shown[METRICS_MAX + 1] = { NULL };
	size_t count = 0;
	unsigned listed = text_row_limit(out, HOSTS_LISTED);

	for_each_metric(metric, subjects_metrics()) {
		if (is_shown(profile, report, metric)) {
			headings[FIXED_COLUMNS + count] = metric->name;
			shown[count++] = metric;
		}
	}

	TextTable *table = text_table_new(out, headings, FIXED_COLUMNS + count);

	for (unsigned i = 0; i < MIN(profile->hosts->len, listed); i++)
		add_row(table, profile, host_at(profile, i), shown);
	text_table_print(table);
	text_more_rows(out, TEXT_RANK_WIDTH, profile->hosts->len, listed);
}
