/* Gathers the findings, puts them in order, and says where the time went and what is unknown. */
#include "analysis/findings/holding.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/threads/threads-profile.h"

static void free_finding(void *finding)
{
	g_array_unref(((Finding *)finding)->evidence);
	g_free(finding);
}

static void clear_account(void *account)
{
	g_array_unref(((TimeAccount *)account)->parts);
}

static TimeAccount *add_account(Findings *findings, const char *title, uint64_t total_ns)
{
	TimeAccount account = { title, total_ns, g_array_new(false, false, sizeof(TimePart)) };

	g_array_append_val(findings->accounts, account);
	return &g_array_index(findings->accounts, TimeAccount, findings->accounts->len - 1);
}

/* Keeps the parts in order, the largest first. */
static void add_part(TimeAccount *account, const char *name, uint64_t ns)
{
	unsigned at = 0;

	while (at < account->parts->len && g_array_index(account->parts, TimePart, at).ns >= ns)
		at++;
	if (ns)
		g_array_insert_vals(account->parts, at, &(TimePart){ name, ns }, 1);
}

static const char *name_group(enum wait_group group)
{
	return group == WAIT_GROUP_THREADS ? "awaiting others" : wait_group_name(group);
}

/* A wait for a lock counts as that, whatever the holder did. Other waits count as their wakers'. */
static void account_for_path(Finder *finder)
{
	const Path *path = finder->path;
	const char *title = finder_text(finder, "critical path of %s", path->label);
	TimeAccount *account = add_account(finder->findings, title, path->elapsed_ns);
	PathSplit split = { 0 };

	for_each_item(const PathCost *, cost, path->costs) {
		if (step_lock(&cost->step))
			split.blocked_ns[WAIT_GROUP_LOCKS] += cost->ns;
		else if (step_state(&cost->step) == STATE_BLOCKED)
			split.blocked_ns[wait_kind_of(cost->step.kind)->group] += cost->ns;
		else
			split.state_ns[step_state(&cost->step)] += cost->ns;
	}
	for (ThreadState state = 0; state < STATES; state++)
		add_part(account, thread_state_name(state), split.state_ns[state]);
	for (enum wait_group group = 0; group < WAIT_GROUPS; group++)
		add_part(account, name_group(group), split.blocked_ns[group]);
}

static void account_for_threads(Finder *finder, const ThreadsProfile *threads)
{
	const TimeSplit *split = &threads->split;
	uint64_t unexplained_ns = split->states[STATE_UNEXPLAINED].value;

	finder->running_ns = split->states[STATE_RUNNING].value;
	finder->busy_ns = finder->running_ns + split->states[STATE_BLOCKED].value -
			  time_split_group(split, WAIT_GROUP_THREADS).value;
	if (unexplained_ns >= MATERIAL_NS)
		finder->findings->unexplained_percent =
			(unsigned)(100 * (double)MIN(unexplained_ns, split->wall.value) /
				   (double)MAX(split->wall.value, 1));
	if (threads->threads < 2)
		return;

	TimeAccount *account = add_account(finder->findings,
					   finder_text(finder, "all %u threads", threads->threads),
					   split->wall.value);

	add_part(account, "idle", split->idle.value);
	for (ThreadState state = 0; state < STATES; state++) {
		if (state != STATE_BLOCKED)
			add_part(account, thread_state_name(state), split->states[state].value);
	}
	for (enum wait_group group = 0; group < WAIT_GROUPS; group++)
		add_part(account, name_group(group), time_split_group(split, group).value);
}

static void account_for_totals(Finder *finder)
{
	const Profile *profile = finder->profile;
	TimeAccount *account = add_account(finder->findings, "summed over threads", 0);
	uint64_t other_ns = 0;

	for_each_item(const LockRow *, row, lock_profile(profile)->waits)
		other_ns += row->wait_ns;
	add_part(account, "locks", metric_total(profile, &lock_wait_metric));
	add_part(account, "other waits", other_ns);
	add_part(account, "running", metric_total(profile, &cpu_metric));
	add_part(account, "calls", metric_total(profile, &call_time_metric));
	if (!account->parts->len)
		g_array_set_size(finder->findings->accounts, 0);
}

static void add_lack(const Finder *finder, const char *sentence)
{
	g_ptr_array_add(finder->findings->lacks, (char *)sentence);
}

static bool has_all_waits(const Profile *profile)
{
	for_each_item(const ThreadLife *, thread, activity_threads(profile)) {
		if (thread->has_all_waits)
			return true;
	}
	return false;
}

/* Idle threads make the share of all threads' time small, however little of the path is known. */
static unsigned path_unexplained_percent(const Path *path)
{
	uint64_t ns = path ? path->parts.state_ns[STATE_UNEXPLAINED] : 0;

	return ns < MATERIAL_NS ? 0 : (unsigned)(100 * (double)ns / (double)path->elapsed_ns);
}

static void list_lacks(const Finder *finder)
{
	const Profile *profile = finder->profile;
	unsigned path_percent = path_unexplained_percent(finder->path);

	if (!finder->path && has_all_waits(profile))
		add_lack(finder, "the selected part of the trace has no thread's time");
	else if (!finder->path)
		add_lack(
			finder,
			finder_text(
				finder,
				"the trace has no %sI/O, sleeps or futexes, and so no critical path; "
				"'weft record' has them by default",
				cpu_profile(profile) ? "" : "CPU samples, "));
	if (!lock_profile(profile)->has_lock_events)
		add_lack(finder, "waits for locks were not recorded");
	if (finder->findings->unexplained_percent >= MATERIAL_PERCENT)
		add_lack(finder, finder_text(finder, "%u%% of the threads' time is unexplained",
					     finder->findings->unexplained_percent));
	else if (path_percent >= MATERIAL_PERCENT)
		add_lack(finder, finder_text(finder, "%u%% of the critical path is unexplained",
					     path_percent));
}

static const char *judge(const Finder *finder)
{
	const Findings *findings = finder->findings;

	for_each_item(const Finding *, finding, findings->list) {
		if (!g_str_has_prefix(finding->code, "running"))
			return NULL;
	}
	if (findings->lacks->len || !profile_is_complete(finder->profile))
		return "No wait stands out in what was recorded, but that is not everything.";
	if (findings->whole_ns < MATERIAL_NS && finder->path && finder->path->scope == PATH_OF_WORK)
		return "There was too little work for anything to stand out.";
	if (findings->whole_ns < MATERIAL_NS)
		return "The recorded time is too short for anything to stand out.";
	return finder_text(finder, "Nothing held it up: no lock, I/O or sleep cost it %s or more.",
			   finder_duration(finder, finder->least_ns));
}

/* The other findings are about all hosts together, so one that is odd comes before them. */
static bool is_urgent(const Finding *finding)
{
	return finding->effect == EFFECT_HANG || g_str_equal(finding->code, "odd-host");
}

static int compare_findings(const void *first, const void *second)
{
	const Finding *a = *(Finding *const *)first;
	const Finding *b = *(Finding *const *)second;

	if (is_urgent(a) != is_urgent(b))
		return is_urgent(a) ? -1 : 1;
	if (a->effect != b->effect)
		return a->effect < b->effect ? -1 : 1;
	return (a->amount < b->amount) - (a->amount > b->amount);
}

/*
 * Time without a CPU is left out, so that a busy machine does not make the rest look small. At
 * most half of the time is left out, so that trifles do not look large either.
 */
static uint64_t least_time_ns(const Finder *finder)
{
	uint64_t ns = finder->findings->whole_ns;

	if (finder->path)
		ns -= MIN(ns / 2, finder->path->parts.state_ns[STATE_RUNNABLE]);
	return MAX(ns / 100 * MATERIAL_PERCENT, MATERIAL_NS);
}

Findings *findings_new(const Profile *profile)
{
	Findings *findings = g_new0(Findings, 1);
	g_autoptr(GHashTable) explained = g_hash_table_new(NULL, NULL);
	Finder finder = { profile, findings, .explained = explained };

	if (path_profile(profile))
		finder.path = path_of_interest(path_profile(profile));
	findings->list = g_ptr_array_new_with_free_func(free_finding);
	findings->accounts = g_array_new(false, false, sizeof(TimeAccount));
	g_array_set_clear_func(findings->accounts, clear_account);
	findings->lacks = g_ptr_array_new();
	findings->texts = g_string_chunk_new(1024);
	findings->main_effect = finder.path ? EFFECT_PATH : EFFECT_THREADS;
	findings->whole_ns = finder.path ? finder.path->elapsed_ns : profile_duration_ns(profile);
	finder.least_ns = least_time_ns(&finder);
	if (finder.path)
		account_for_path(&finder);
	else
		account_for_totals(&finder);
	if (finder.path && threads_profile(profile))
		account_for_threads(&finder, threads_profile(profile));
	if (finder.path && finder.path->scope == PATH_OF_WORK)
		findings->ranking =
			"The main thread only waits, so the findings are about the other threads' work.";

	find_deadlocks(&finder);
	find_odd_hosts(&finder);
	find_contention(&finder);
	find_spinning(&finder);
	find_cpu_shortage(&finder);
	find_time_spent(&finder);
	if (!profile->selection.under) {
		find_heap_growth(&finder);
		find_resident_peak(&finder);
	}
	g_ptr_array_sort(findings->list, compare_findings);

	list_lacks(&finder);
	findings->verdict = judge(&finder);
	return findings;
}

void findings_free(Findings *findings)
{
	g_ptr_array_unref(findings->list);
	g_array_unref(findings->accounts);
	g_ptr_array_unref(findings->lacks);
	g_string_chunk_free(findings->texts);
	g_free(findings);
}

GStrv findings_command(const Report *report, const char *option, const char *const *input_words)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	g_strv_builder_add(words, "weft");
	g_strv_builder_add(words, "report");
	if (report)
		g_strv_builder_add(words, report->name);
	if (option)
		g_strv_builder_add(words, option);
	for (; input_words && *input_words; input_words++) {
		if (!report || report->honours_under || !g_str_has_prefix(*input_words, "--under="))
			g_strv_builder_add(words, *input_words);
	}
	return g_strv_builder_end(words);
}
