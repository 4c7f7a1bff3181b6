/* Finds out why threads that could have run had no CPU: a quota, each other, or other programs. */
#include "analysis/findings/holding.h"
#include "analysis/subjects/threads/threads-profile.h"

/* Demand is measured in steps that are several times as long as the scheduler's turns. */
#define STEPS_MAX 256
#define STEP_MIN_NS (100 * NS_PER_MS)

/* There are too many threads when they want this many more CPUs than there are. */
#define EXCESS_MIN 0.5

#define OTHER_CAUSE_PERCENT_MIN 15

typedef struct {
	int64_t from_ns;
	int64_t step_ns;
	uint64_t own_ns[STEPS_MAX][STATES]; /* Those of the thread that is being visited. */
	double demand[STEPS_MAX];           /* How many CPUs the threads would have used. */
	uint64_t runnable_ns[STEPS_MAX];
} Load;

static void add_slice(const Slice *slice, void *data)
{
	Load *load = data;

	for (int64_t at = MAX(slice->from_ns, load->from_ns); at < slice->to_ns;) {
		uint64_t elapsed_ns = (uint64_t)at - (uint64_t)load->from_ns;
		uint64_t step = elapsed_ns / load->step_ns;
		uint64_t ns = MIN((uint64_t)slice->to_ns - (uint64_t)at,
				  load->step_ns - elapsed_ns % load->step_ns);

		if (step >= STEPS_MAX)
			return;
		load->own_ns[step][slice->state] += ns;
		at += (int64_t)ns;
	}
}

/*
 * A thread's demand is the share of its time that it would run if it never had to wait for a CPU.
 * Unlike its runnable time, that does not depend on how busy the machine is.
 */
static void add_thread(const Profile *profile, Load *load, const ThreadLife *thread)
{
	memset(load->own_ns, 0, sizeof load->own_ns);
	activity_visit(profile, thread, thread->began_ns, thread->ended_ns, add_slice, load);
	for (unsigned step = 0; step < STEPS_MAX; step++) {
		const uint64_t *ns = load->own_ns[step];
		double off = (double)(ns[STATE_BLOCKED] + ns[STATE_UNEXPLAINED]);
		double running = (double)ns[STATE_RUNNING];
		double alive = off + running + (double)ns[STATE_RUNNABLE];

		load->demand[step] +=
			alive / (double)load->step_ns * (off > 0 ? running / (running + off) : 1);
		load->runnable_ns[step] += ns[STATE_RUNNABLE];
	}
}

/* Returns the mean demand while it was too high, or 0 if that explains too little of the waiting.
 */
static double measure_excess(const Profile *profile, const char *host, unsigned cpus)
{
	g_autofree Load *load = g_new0(Load, 1);
	int64_t to_ns = INT64_MIN;
	uint64_t runnable_ns = 0;
	uint64_t crowded_ns = 0;
	double demand = 0;

	load->from_ns = INT64_MAX;
	for_each_item(const ThreadLife *, thread, activity_threads(profile)) {
		if (thread->process->host == host) {
			load->from_ns = MIN(load->from_ns, thread->began_ns);
			to_ns = MAX(to_ns, thread->ended_ns);
		}
	}
	load->step_ns = (int64_t)MAX(((uint64_t)to_ns - (uint64_t)load->from_ns) / STEPS_MAX + 1,
				     STEP_MIN_NS);
	for_each_item(const ThreadLife *, thread, activity_threads(profile)) {
		if (thread->process->host == host)
			add_thread(profile, load, thread);
	}
	for (unsigned step = 0; step < STEPS_MAX; step++) {
		runnable_ns += load->runnable_ns[step];
		if (load->demand[step] >= cpus + EXCESS_MIN) {
			crowded_ns += load->runnable_ns[step];
			demand += load->demand[step] * (double)load->runnable_ns[step];
		}
	}
	return crowded_ns > runnable_ns / 2 ? demand / (double)crowded_ns : 0;
}

static const Pool *find_worst_pool(const ThreadsProfile *threads)
{
	const Pool *worst = NULL;

	for_each_item(const Pool *, pool, threads->pools) {
		if (!worst || pool->split.states[STATE_RUNNABLE].value >
				      worst->split.states[STATE_RUNNABLE].value)
			worst = pool;
	}
	return worst;
}

static const Stack *find_worst_stack(const Pool *pool)
{
	for_each_item(const StackTime *, row, pool->stacks) {
		if (row->state == STATE_RUNNABLE && own_frame(row->stack)->binary)
			return row->stack;
	}
	return NULL;
}

static Finding *add_throttling(Finder *finder, CpuLimits limits, uint64_t path_ns,
			       uint64_t runnable_ns)
{
	/* Without the kernel's counter of runnable time, being throttled is unexplained time. */
	uint64_t unexplained_ns =
		MIN(finder->path->parts.state_ns[STATE_UNEXPLAINED], limits.throttled_ns);
	Finding *finding =
		finder_add_time(finder, "throttled", MAX(path_ns, unexplained_ns), runnable_ns);

	if (!finding)
		return NULL;
	finding->title = "its cgroup's CPU quota throttles it";
	finding->cure = "Raise the quota, or run no more threads than it allows for.";
	finding->is_disease = true;
	finding_add_evidence(finding, "throttled", NULL,
			     finder_text(finder, "for %s, under a quota of %g CPUs",
					 finder_duration(finder, limits.throttled_ns),
					 limits.quota / 1000.0));
	return finding;
}

static Finding *add_excess(Finder *finder, double demand, unsigned cpus, uint64_t path_ns)
{
	Finding *finding = finder_add_time(finder, "too-many-threads", path_ns, 0);

	finding->title = "more threads are runnable than there are CPUs";
	finding->cure = "Run only as many busy threads as there are CPUs, or give it more CPUs.";
	finding->is_disease = true;
	finding_add_evidence(finding, "demand", NULL,
			     finder_text(finder, "%.1f threads at once, for %u CPU%s", demand, cpus,
					 format_plural(cpus)));
	return finding;
}

/* A holder that has no CPU counts towards its lock's finding. */
static uint64_t runnable_outside_locks(const Path *path)
{
	uint64_t ns = 0;

	for_each_item(const PathCost *, cost, path->costs) {
		if (step_state(&cost->step) == STATE_RUNNABLE && !step_lock(&cost->step))
			ns += cost->ns;
	}
	return ns;
}

/* Every program on a shared machine has a little of this, so it takes more to be a finding. */
static Finding *add_other_cause(Finder *finder)
{
	uint64_t ns = runnable_outside_locks(finder->path);

	if (ns < MAX(finder->path->elapsed_ns / 100 * OTHER_CAUSE_PERCENT_MIN, finder->least_ns))
		return NULL;

	Finding *finding = finder_add_time(finder, "runnable", ns, 0);

	finding->title = "waiting for a CPU";
	finding->cure = "Other programs had the CPUs, or its threads wake each other very often.";
	return finding;
}

static Finding *add_shortage(Finder *finder, const Process *process, uint64_t runnable_ns)
{
	CpuLimits limits = activity_cpu_limits(finder->profile, process);
	uint64_t path_ns = finder->path->parts.state_ns[STATE_RUNNABLE];

	if (limits.throttled_ns >= finder->least_ns)
		return add_throttling(finder, limits, path_ns, runnable_ns);

	double demand = limits.cpus && path_ns >= finder->least_ns
				? measure_excess(finder->profile, process->host, limits.cpus)
				: 0;

	return demand > 0 ? add_excess(finder, demand, limits.cpus, path_ns)
			  : add_other_cause(finder);
}

static const char *name_pool(const Finder *finder, const Pool *pool)
{
	const char *process = finder_process(finder, pool->process);

	return process ? finder_text(finder, "%s of %s", pool->name, process) : pool->name;
}

void find_cpu_shortage(Finder *finder)
{
	const ThreadsProfile *threads = threads_profile(finder->profile);
	const Pool *pool = finder->path && threads ? find_worst_pool(threads) : NULL;
	Finding *finding = pool ? add_shortage(finder, pool->process,
					       threads->split.states[STATE_RUNNABLE].value)
				: NULL;

	if (!finding)
		return;
	finding->report = &threads_report;
	finding->metric = &runnable_time_metric;
	finding_add_evidence(
		finding, "runnable", find_worst_stack(pool),
		finder_text(finder, "%s, %u thread%s, %s of the time", name_pool(finder, pool),
			    pool->threads->len, format_plural(pool->threads->len),
			    finder_percent(finder, pool->split.states[STATE_RUNNABLE].value,
					   pool->split.wall.value)));
}
