/* The hooks of the critical path, which has no events of its own, and its metric. */
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/path/path-walk.h"
#include "analysis/subjects/threads/threads-profile.h"
#include "analysis/writer/format.h"

/* This is about how often a thread is sampled, whether it runs or is looked at from outside. */
#define SAMPLE_PERIOD_NS 10000000

typedef struct {
	Profile *profile;
	const ThreadLife
		*only; /* Unless it is NULL, the waits of other processes are left alone. */
} Marker;

static void mark_wait(const ThreadLife *thread, const Slice *slice, void *data)
{
	const Marker *marker = data;

	if (!marker->only || marker->only->process == thread->process)
		threads_count_as_critical(marker->profile, thread, slice);
}

/* The paths of two main threads may lead to the same wait, which must not be counted twice. */
static void mark_waits_as_critical(Profile *profile, Path *path)
{
	for_each_item(const ThreadLife *, thread, path->threads) {
		Marker marker = { profile, path->threads->len > 1 ? thread : NULL };

		path_walk(&(PathWalk){ profile, path, .on_wait = mark_wait, .data = &marker },
			  thread, true);
	}
	threads_rank(profile);
}

static void note_depth(Profile *profile, const Path *path)
{
	g_autofree char *time = format_duration(path->too_deep_ns);

	if (path->too_deep_ns)
		profile_note(
			profile, "path-depth", false,
			"for %s the critical path is a chain of over %d threads, and ends at a wait",
			time, PATH_DEPTH_MAX);
}

static void finish(Profile *profile)
{
	const ThreadsProfile *threads = threads_profile(profile);

	if (!threads || !threads->has_all_waits)
		return;

	PathProfile *paths = g_new0(PathProfile, 1);
	Path *main_path = path_of_main(profile);

	profile_set_result(profile, &path_subject, paths);
	path_build(profile, main_path);

	/* What is idle does not depend on the selected threads, so main's path is always needed. */
	bool is_server = path_misses_the_work(profile, main_path);

	if (!is_server && threads->split.idle.value)
		mark_waits_as_critical(profile, main_path);
	paths->path = path_of_selection(profile);
	if (paths->path) {
		path_free(main_path);
		path_build(profile, paths->path);
	} else {
		paths->path = main_path;
		paths->work = is_server ? path_of_work(profile) : NULL;
	}
	if (paths->work)
		path_build(profile, paths->work);
	note_depth(profile, path_of_interest(paths));
}

static void free_result(void *result)
{
	PathProfile *paths = result;

	g_clear_pointer(&paths->work, path_free);
	path_free(paths->path);
	g_free(paths);
}

static Accuracy accuracy(G_GNUC_UNUSED const Profile *profile, G_GNUC_UNUSED const Metric *metric)
{
	return (Accuracy){ .coverage = COVERAGE_SAMPLED };
}

static void visit_stacks(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
			 CostVisitor *visit, void *data)
{
	const CpuProfile *cpu = cpu_profile(profile);

	for_each_item(const PathCost *, cost, path_profile(profile)->path->costs) {
		uint64_t tick_ns = cpu && cost->step.state != STATE_BLOCKED ? cpu->period_ns
									    : SAMPLE_PERIOD_NS;

		visit(cost->step.stack,
		      estimate_from_ticks(cost->ns, cost->step.flags & SLICE_SAMPLED ? tick_ns : 0),
		      data);
	}
}

static HostTotal host_total(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
			    const Host *host)
{
	const Path *path = path_profile(profile)->path;

	return (HostTotal){ .value = GPOINTER_TO_SIZE(
				    g_hash_table_lookup(path->host_ns, host->name)) };
}

const Metric critical_time_metric = {
	.name = "critical-time",
	.unit = UNIT_NS,
	.meaning = "elapsed time on the critical path",
	.how_to_record = "record with 'weft record', without --waits=off",
	.subject = &path_subject,
	.stacks = STACKS_SAMPLED,
	.applies_under = true,
	.is_mostly_idle = true,
	.page = { .title = "Critical path",
		  .subtitle = "time, with each wait replaced by its cause",
		  .colour = "path" },
	.accuracy = accuracy,
	.visit = visit_stacks,
	.host_total = host_total,
};

const Subject path_subject = {
	.name = "path",
	.title = "The critical path",
	.metrics = (const Metric *const[]){ &critical_time_metric, NULL },
	.reports = (const Report *const[]){ &path_report, NULL },
	.own_notes = (const char *const[]){ "path-*", NULL },
	.finish = finish,
	.write_json = path_write_json,
	.free_result = free_result,
};
