#include "analysis/subjects/subjects.h"

#include "analysis/activity/activity.h"
#include "analysis/subjects/attach/attach.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/hosts/hosts-profile.h"
#include "analysis/subjects/locks/holder-activity.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/subjects/memory/memory-profile.h"
#include "analysis/subjects/patches/patches.h"
#include "analysis/subjects/path/path-profile.h"
#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/subjects/threads/threads-profile.h"
#include "analysis/timeline/timeline.h"
#include "analysis/waits/contention.h"

#define REPORTS_MAX 32

/*
 * The hooks are called in this order, and the reports' sections come in it. The wait sweep, the
 * activity store, the holders' activity and the timeline have no report of their own. The timeline
 * is last because the others add to it.
 */
const Subject *const all_subjects[] = {
	&contention_subject,
	&lock_subject,
	&activity_subject,
	&holder_activity_subject,
	&memory_subject, /* It needs the heap as it was before each watermark. */
	&heap_subject,
	&calls_subject,
	&patches_subject,
	&cpu_subject,
	&threads_subject,
	&path_subject,
	&spans_subject,
	&attach_subject,
	&hosts_subject,
	&timeline_subject,
	NULL,
};

G_STATIC_ASSERT(G_N_ELEMENTS(all_subjects) <= SUBJECTS_MAX);

struct metric_list {
	const Metric *metrics[METRICS_MAX + 1];
	const char *names[METRICS_MAX + 1];
	size_t count;
};

static void add_metrics(struct metric_list *list, bool compare_only)
{
	for_each_subject(subject, all_subjects) {
		for_each_metric(metric, subject->metrics) {
			if (metric->compare_only != compare_only)
				continue;
			g_assert(list->count < METRICS_MAX);
			list->metrics[list->count] = metric;
			list->names[list->count++] = metric->name;
		}
	}
}

static const struct metric_list *list_metrics(bool with_compare_only)
{
	static struct metric_list lists[2];
	struct metric_list *list = &lists[with_compare_only];

	if (!list->count) {
		add_metrics(list, false);
		if (with_compare_only)
			add_metrics(list, true);
	}
	return list;
}

const Metric *const *subjects_metrics(void)
{
	return list_metrics(false)->metrics;
}

const char *const *subjects_metric_names(void)
{
	return list_metrics(false)->names;
}

const Metric *const *subjects_compared_metrics(void)
{
	return list_metrics(true)->metrics;
}

const char *const *subjects_compared_metric_names(void)
{
	return list_metrics(true)->names;
}

const Metric *const *subjects_summarized_metrics(void)
{
	static struct metric_list list;

	if (list.count)
		return list.metrics;
	list = *list_metrics(true);
	for_each_metric(metric, subjects_compared_metrics()) {
		g_assert(list.count < METRICS_MAX);
		if (metric->untimed)
			list.metrics[list.count++] = metric->untimed;
	}
	return list.metrics;
}

const Report *const *subjects_reports(void)
{
	static const Report *reports[REPORTS_MAX + 1];
	size_t count = 0;

	for_each_subject(subject, all_subjects) {
		for (const Report *const *report = subject->reports; report && *report; report++) {
			g_assert(count < REPORTS_MAX);
			reports[count++] = *report;
		}
	}
	return reports;
}

const char *const *subjects_report_names(void)
{
	static const char *names[REPORTS_MAX + 1];
	const Report *const *reports = subjects_reports();

	for (size_t i = 0; reports[i]; i++)
		names[i] = reports[i]->name;
	return names;
}
