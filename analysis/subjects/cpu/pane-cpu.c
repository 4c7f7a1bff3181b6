/* The CPU samples in weft top: the percentage of one CPU that each function uses. */
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/writer/pane.h"

static char *format_load(uint64_t span_ns, uint64_t ns)
{
	return g_strdup_printf(TEXT_ESTIMATE "%.1f%%", pane_percent(ns, span_ns));
}

static bool has_instrumented_metric(const Profile *profile)
{
	for_each_subject(subject, profile->subjects) {
		for_each_metric(metric, subject->metrics) {
			if (metric->stacks == STACKS_INSTRUMENTED &&
			    metric_coverage(profile, metric))
				return true;
		}
	}
	return false;
}

static void print_cpu(const TextWriter *out, const Profile *profile, uint64_t span_ns)
{
	const CpuProfile *cpu = cpu_profile(profile);

	/* If another pane shows where the time goes, there is no need to suggest --cpu. */
	if (!cpu && has_instrumented_metric(profile))
		return;
	if (!cpu || !cpu->samples) {
		pane_heading(out, "", "", "CPU",
			     cpu ? "no samples" : "not sampled; that takes --cpu");
		return;
	}

	g_autofree char *total = g_strdup_printf(TEXT_ESTIMATE "%.0f%% of one CPU in all",
						 pane_percent(cpu->cpu_ns, span_ns));

	pane_heading(out, "self", "inclusive", "CPU", total);
	for (unsigned i = 0; i < MIN(cpu->by_self->len, PANE_ROWS_MAX); i++) {
		const CpuFunction *function = cpu->by_self->pdata[i];

		if (!function->self_ns)
			break;
		pane_cells(out, format_load(span_ns, function->self_ns),
			   format_load(span_ns, function->inclusive_ns));
		pane_function(out, function->name);
	}
}

const Pane cpu_panes[] = {
	{ PANE_TABLE, 50, "functions", print_cpu },
	{ 0 },
};
