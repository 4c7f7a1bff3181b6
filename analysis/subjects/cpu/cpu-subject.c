/* Reads the CPU samples of each image, names them when it ends, and notes what they missed. */
#include "analysis/activity/activity.h"
#include "analysis/profile/symbolize.h"
#include "analysis/profile/tables.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/writer/text-writer.h"

/*
 * The clock also counts what no timer sees, such as the kernel's starting and ending of threads.
 * A gap is worth a note if it is over a tenth of the clock, and this many periods besides.
 */
#define GAP_PERIODS_MIN 25

/* The samples at one address with one stack of callers. */
struct sample_site {
	uint64_t address; /* It is 0 for weft's own work. */
	uint32_t module;
	uint32_t callers;
	CpuStack cost;
};

struct image_cpu {
	GHashTable *sites;
	GHashTable *threads; /* From tid to CpuThread. */
	uint64_t period_ns;
	uint64_t clock_ns;
	bool is_optional;
};

static unsigned hash_site(const void *pointer)
{
	const struct sample_site *site = pointer;

	return (unsigned)site->address + site->callers * 2654435761U;
}

static void free_site(void *site)
{
	thread_set_clear(&((struct sample_site *)site)->cost.threads);
	g_free(site);
}

static struct image_cpu *image_cpu(Image *image)
{
	struct image_cpu *cpu = image_state(image, &cpu_subject);

	if (!cpu) {
		cpu = image_set_state(image, &cpu_subject, g_new0(struct image_cpu, 1));
		cpu->sites = g_hash_table_new_full(hash_site, pair_equal, free_site, NULL);
		cpu->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	}
	return cpu;
}

/* Returns NULL if the event is not in the selection. */
static CpuThread *select_thread(const Reading *reading)
{
	Image *image = reading->image;
	GHashTable *threads = image_cpu(image)->threads;
	ThreadName name = thread_table_name(image->threads, reading->tid);
	CpuThread *thread = g_hash_table_lookup(threads, GINT_TO_POINTER(reading->tid));

	if (!filter_has_thread(&image->filter, &name))
		return NULL;
	if (!thread) {
		thread = g_new0(CpuThread, 1);
		thread->process = image->process;
		g_hash_table_insert(threads, GINT_TO_POINTER(reading->tid), thread);
	}
	thread->thread = name;
	thread->thread.host = image->process->host;
	return thread;
}

static void on_sample(const Reading *reading)
{
	const Event *event = reading->event;
	Image *image = reading->image;
	GHashTable *sites = image_cpu(image)->sites;
	bool in_time_range = filter_has_moment(&image->filter, reading->tid, reading->time);
	CpuThread *thread = in_time_range ? select_thread(reading) : NULL;
	uint64_t weight_ns = event_number(event, "weight");
	RawFrame running =
		image_frame(image, event_number(event, "address"), event_number(event, "module"));
	struct sample_site wanted = {
		.address = running.address,
		.module = running.module,
		.callers = event_number(event, "callers"),
	};

	activity_add_cpu_sample(reading, running, wanted.callers, weight_ns);
	if (!thread)
		return;

	struct sample_site *site = set_get(struct sample_site, sites, &wanted);

	site->cost.cpu_ns += weight_ns;
	site->cost.samples++;
	thread_set_add(&site->cost.threads, &thread->thread);
	thread->cpu_ns += weight_ns;
}

static void on_clock(const Reading *reading)
{
	struct image_cpu *cpu = image_cpu(reading->image);

	cpu->period_ns = MAX(cpu->period_ns, event_number(reading->event, "period"));
	cpu->clock_ns += event_number(reading->event, "used");
	cpu->is_optional = event_number(reading->event, "optional");
	activity_note_cpu_sampling(reading->image);
}

static void on_unsampled(const Reading *reading)
{
	CpuThread *thread = select_thread(reading);

	if (thread)
		thread->obstacle = MIN(event_number(reading->event, "obstacle"), CPU_OBSTACLES);
}

static void finish_image(Image *image, G_GNUC_UNUSED uint64_t time)
{
	const struct image_cpu *cpu = image_state(image, &cpu_subject);
	Profile *profile = image->profile;

	if (!cpu)
		return;
	if (!cpu_profile(profile))
		profile_set_result(profile, &cpu_subject, cpu_profile_new());

	CpuProfile *all = cpu_profile(profile);

	all->period_ns = MAX(all->period_ns, cpu->period_ns);
	all->clock_ns += cpu->clock_ns;
	all->was_asked_for |= !cpu->is_optional;
	for_each_key(struct sample_site *, site, cpu->sites) {
		site->cost.stack = symbolize_sample(
			image, (RawFrame){ site->address, site->module }, site->callers);
		cpu_stack_merge(all->stacks, all->stack_index, &site->cost);
		all->cpu_ns += site->cost.cpu_ns;
		all->samples += site->cost.samples;
	}
	for_each_value(CpuThread *, thread, cpu->threads)
		g_ptr_array_add(all->threads, g_memdup2(thread, sizeof *thread));
}

static void free_state(void *state)
{
	struct image_cpu *cpu = state;

	g_hash_table_unref(cpu->sites);
	g_hash_table_unref(cpu->threads);
	g_free(cpu);
}

static void note_obstacle(Profile *profile, enum cpu_obstacle obstacle)
{
	static const char *const reasons[CPU_OBSTACLES + 1] = {
		[CPU_SANDBOX] =
			"a seccomp filter was installed, which might forbid a signal handler",
		[CPU_SMALL_STACK] = "an alternate signal stack of under 7 KiB was set",
		[CPU_NO_TIMER] = "the kernel refused a timer or its stack; see 'ulimit -i' and -v",
		[CPU_OBSTACLES] = "something stood in the way",
	};
	Examples threads = { 0 };

	for_each_item(const CpuThread *, row, cpu_profile(profile)->threads) {
		const ThreadName *thread = &row->thread;

		if (row->obstacle == obstacle)
			examples_add(&threads,
				     g_strdup_printf("%d%s%s", thread->tid,
						     *thread->name ? " " : "", thread->name));
	}

	const char *plural = format_plural(threads.count);
	g_autofree char *list = examples_take(&threads);

	if (list)
		profile_note(profile, "cpu-unsampled", cpu_profile(profile)->was_asked_for,
			     "CPU time is missing for thread%s %s, from when %s", plural, list,
			     reasons[obstacle]);
}

static void note_gap(Profile *profile)
{
	const CpuProfile *cpu = cpu_profile(profile);
	uint64_t gap_ns = cpu->clock_ns - MIN(cpu->clock_ns, cpu->cpu_ns);
	g_autofree char *gap = format_duration(gap_ns);
	g_autofree char *clock = format_duration(cpu->clock_ns);

	if (gap_ns > cpu->clock_ns / 10 + GAP_PERIODS_MIN * cpu->period_ns)
		profile_note(
			profile, "cpu-gap", false,
			"the CPU samples miss %s of the %s that was used: by threads that were "
			"too short-lived, were not started through libc, or blocked or took over "
			"signal 33",
			gap, clock);
}

static void finish(Profile *profile)
{
	const Selection *selection = &profile->selection;
	CpuProfile *cpu = cpu_profile(profile);

	if (!cpu)
		return;
	cpu_profile_rank(profile, false);
	for (enum cpu_obstacle obstacle = CPU_SANDBOX; obstacle <= CPU_OBSTACLES; obstacle++)
		note_obstacle(profile, obstacle);
	/* --calls=tick reports the same obstacles, but takes no samples. */
	if (!cpu->period_ns && !cpu->samples) {
		profile_set_result(profile, &cpu_subject, NULL);
		return;
	}
	if (selection->thread || selection->from_ns || selection->to_ns || profile->under_is_span)
		cpu->clock_ns = 0;
	note_gap(profile);
}

static const NamedHandler handlers[] = {
	{ "weft:cpu_sample", on_sample },
	{ "weft:cpu_clock", on_clock },
	{ "weft:cpu_unsampled", on_unsampled },
	{ NULL, NULL },
};

const Subject cpu_subject = {
	.name = "cpu",
	.title = "CPU time",
	.metrics = (const Metric *const[]){ &cpu_metric, NULL },
	.reports = (const Report *const[]){ &cpu_report, NULL },
	.panes = cpu_panes,
	.handlers = handlers,
	.finish_image = finish_image,
	.free_state = free_state,
	.finish = finish,
	.write_json = cpu_write_json,
	.free_result = cpu_profile_free,
};
