/* The metric of the CPU subject: the time that the samples stand for. */
#include "analysis/subjects/cpu/cpu-profile.h"

static Accuracy accuracy(const Profile *profile, G_GNUC_UNUSED const Metric *metric)
{
	const CpuProfile *cpu = cpu_profile(profile);

	return (Accuracy){
		.coverage = COVERAGE_SAMPLED,
		/* The kernel may deliver fewer samples than were asked for. */
		.tick_ns = MAX(cpu->period_ns, cpu->cpu_ns / MAX(cpu->samples, 1)),
		.missed = cpu->clock_ns - MIN(cpu->clock_ns, cpu->cpu_ns),
	};
}

static void visit_stacks(const Profile *profile, const Metric *metric, CostVisitor *visit,
			 void *data)
{
	const GPtrArray *rows = cpu_profile(profile)->stacks;
	uint64_t tick_ns = accuracy(profile, metric).tick_ns;

	for (unsigned i = 0; i < rows->len; i++) {
		const CpuStack *row = rows->pdata[i];

		if (row->cpu_ns)
			visit(row->stack, estimate_from_ticks(row->cpu_ns, tick_ns), data);
	}
}

static HostTotal host_total(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
			    const Host *host)
{
	const GPtrArray *threads = cpu_profile(profile)->threads;
	HostTotal total = { 0 };

	for (unsigned i = 0; i < threads->len; i++) {
		const CpuThread *thread = threads->pdata[i];

		if (host_has_process(host, thread->process))
			total.value += thread->cpu_ns;
	}
	return total;
}

const Metric cpu_metric = {
	.name = "cpu",
	.unit = UNIT_NS,
	.meaning = "sampled CPU time",
	.how_to_record = "record with --cpu",
	.subject = &cpu_subject,
	.stacks = STACKS_SAMPLED,
	.preference = 4,
	.page = { .title = "CPU",
		  .subtitle = "time, from samples",
		  .colour = "cpu",
		  .hottest = "CPU time" },
	.accuracy = accuracy,
	.visit = visit_stacks,
	.host_total = host_total,
};
