/*
 * Makes findings of the time on the critical path that no other finding accounts for: the functions
 * that ran, and the calls that blocked. Without a path, it has only the CPU samples or the calls.
 */
#include "analysis/findings/holding.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/cpu/cpu-profile.h"

#define FUNCTIONS_MAX 3
#define PLACES_SHOWN 3

/* The waits are in their own groups, and running is one more. */
#define GROUP_RUNNING WAIT_GROUPS

/* The time in one function, or in one call. */
typedef struct {
	uint64_t ns;
	PathStep step;          /* That of its largest stack. */
	const Process *process; /* It is NULL if it is not known. */
	bool has_other_objects; /* Some of the time was spent on another object than the step's. */
} Place;

static void add_place(GPtrArray *places, Place place)
{
	if (place.ns)
		g_ptr_array_add(places, g_memdup2(&place, sizeof place));
}

static bool is_accounted_for(const Finder *finder, const PathStep *step)
{
	const Finding *disease = g_hash_table_lookup(
		finder->explained, own_frame(finder_unlabelled(finder, step->stack)));

	if (disease && disease->effect == finder->findings->main_effect)
		return true;
	/* The program cannot change how liblttng-ust registers with its daemon. */
	if (g_strcmp0(own_frame(step->stack)->place.function, LABEL_LTTNG) == 0)
		return true;
	return step_state(step) == STATE_RUNNABLE || step->state == STATE_UNEXPLAINED ||
	       step_lock(step);
}

static void list_path(const Finder *finder, GPtrArray *places)
{
	for_each_item(const PathEntry *, entry, finder->path->entries) {
		Place place = { 0 };

		for_each_item(const PathCost *, cost, entry->costs) {
			if (is_accounted_for(finder, &cost->step))
				continue;
			if (!place.ns)
				place = (Place){ .step = cost->step,
						 .process = cost->thread->process };
			place.ns += cost->ns;
			place.has_other_objects |=
				place.step.object && cost->step.object != place.step.object;
		}
		add_place(places, place);
	}
}

static void list_samples(const Finder *finder, GPtrArray *places)
{
	for_each_item(const CpuFunction *, function, cpu_profile(finder->profile)->by_self) {
		if (!function->stacks->len)
			continue;

		PathStep step = { .stack = ((const CpuStack *)function->stacks->pdata[0])->stack,
				  .state = STATE_RUNNING,
				  .kind = LOCK_KINDS,
				  .flags = SLICE_SAMPLED };

		if (!is_accounted_for(finder, &step))
			add_place(places, (Place){ .ns = function->self_ns, .step = step });
	}
}

static unsigned group_of(const PathStep *step)
{
	return step->state == STATE_RUNNING ? GROUP_RUNNING : wait_kind_of(step->kind)->group;
}

static const char *suggest_cure(const PathStep *step)
{
	if (step->flags & SLICE_NEXT_STACK)
		return "Record with CPU samples to see which functions ran.";
	if (g_strcmp0(step->stack->frames[0]->place.function, LABEL_WEFT) == 0)
		return "This is mostly the cost of recording, so record less to lower it.";
	if (step->state == STATE_RUNNING)
		return step->kind == LOCK_KINDS ? NULL : "Make fewer calls, or move less data.";
	switch (step->kind) {
	case WAIT_SLEEP:
		return "Wait for the event itself, or sleep less.";
	case WAIT_FSYNC:
		return "Sync less often, so that one fsync covers many writes.";
	case WAIT_FILE:
		return "Use fewer and larger requests, or overlap them with other work.";
	case WAIT_PIPE:
	case WAIT_SOCKET:
	case WAIT_POLL:
		return "The other end is slow or has nothing to send: record it too.";
	case WAIT_PAGE_FAULT:
		return "Read the data ahead, or keep it in memory.";
	default:
		return NULL;
	}
}

/* Names the function that ran. If that is libc's or has no name, it adds a caller that says more.
 */
static const char *name_running(const Finder *finder, const Stack *stack)
{
	size_t first = stack_first_running(stack);
	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_short_name(stack->frames[first], name);
	for (size_t i = first; i < stack_own_depth(stack); i++) {
		const Frame *frame = stack->frames[i];

		if (!frame_is_named_own(frame))
			continue;
		if (i > first)
			frame_append_short_name(frame, g_string_append(name, ", under "));
		break;
	}
	return finder_text(finder, "%s", name->str);
}

static const char *describe(const Finder *finder, const PathStep *step)
{
	if (step->state != STATE_RUNNING)
		return finder_call(finder, step->kind, object_name(step->object));
	if (step->kind != LOCK_KINDS)
		return finder_text(finder, "CPU time in %s",
				   finder_call(finder, step->kind, object_name(step->object)));
	if (step->flags & SLICE_NEXT_STACK)
		return "CPU time that has no sample";
	return finder_text(finder, "CPU time in %s", name_running(finder, step->stack));
}

static const char *role_of(const PathStep *step)
{
	if (step->flags & SLICE_NEXT_STACK)
		return "before";
	return step->state == STATE_RUNNING ? "ran in" : "blocked in";
}

static Finding *add_finding(Finder *finder, const char *code, uint64_t ns, const PathStep *step)
{
	Finding *finding = finder_add_time(finder, code, ns, finder->path ? 0 : ns);
	bool has_samples = step->state == STATE_RUNNING && step->flags & SLICE_SAMPLED &&
			   cpu_profile(finder->profile);

	if (!finding)
		return NULL;
	finding->is_estimate = step->flags & SLICE_SAMPLED;
	finding->report = has_samples ? &cpu_report : &path_report;
	finding->metric = finder->path ? &critical_time_metric : &cpu_metric;
	return finding;
}

static bool has_thread(const ThreadSet *set, const ThreadName *thread)
{
	for (unsigned i = 0; i < set->count; i++) {
		if (set->threads[i].tid == thread->tid)
			return true;
	}
	return false;
}

/* Counts the threads that both wait there and wake others from there, as at an interpreter's lock.
 */
static unsigned count_taking_turns(const LockRow *row)
{
	ThreadSet waiters = { 0 };
	ThreadSet wakers = { 0 };
	unsigned count = 0;

	if (wait_kind_of(row->kind)->ended_by != ENDED_BY_WAKER)
		return 0;
	for_each_item(const WaiterRow *, waiter, row->waiters)
		thread_set_merge(&waiters, &waiter->threads);
	for_each_item(const HolderRow *, waker, row->holders)
		thread_set_merge(&wakers, &waker->threads);
	for (unsigned i = 0; i < waiters.count; i++)
		count += has_thread(&wakers, &waiters.threads[i]);
	thread_set_clear(&waiters);
	thread_set_clear(&wakers);
	return count;
}

static bool add_single(Finder *finder, const Place *place)
{
	static const char *const codes[] = {
		[WAIT_GROUP_LOCKS] = "wait", [WAIT_GROUP_THREADS] = "wait",
		[WAIT_GROUP_IO] = "io",      [WAIT_GROUP_SLEEP] = "sleep",
		[WAIT_GROUP_OTHER] = "wait", [GROUP_RUNNING] = "running",
	};
	const PathStep *step = &place->step;
	Finding *finding = add_finding(finder, codes[group_of(step)], place->ns, step);

	if (!finding)
		return false;
	finding->title = finder_text(finder, "%s%s", describe(finder, step),
				     place->has_other_objects ? " and others" : "");
	finding->cure = suggest_cure(step);
	finding->lock = step->object ? step->object->row : NULL;

	unsigned turns = finding->lock ? count_taking_turns(finding->lock) : 0;

	if (turns > 1) {
		finding->title = finder_text(finder, "%u threads take turns at %s", turns,
					     finding->lock->name);
		finding->cure =
			"It works as a lock, like an interpreter's: use processes, or fewer threads.";
	}
	finding_add_evidence(finding, role_of(step), step->stack,
			     place->process ? finder_process(finder, place->process) : NULL);
	if (step->link) {
		g_autofree char *chain = path_describe_chain(finder->path, step->link);

		finding_add_evidence(finding, "delays", NULL, finder_text(finder, "%s", chain));
	}
	return true;
}

/* The running time inside one function, with what it calls. */
typedef struct {
	const PathCost *largest;
	const PathCost *last_counted;
	size_t index; /* Of its frame in the stack of @largest. */
	uint64_t ns;
} Inclusive;

static void add_inclusive(GHashTable *functions, const PathCost *cost)
{
	const Stack *stack = cost->step.stack;

	for (size_t i = 0; i < stack_own_depth(stack); i++) {
		const char *signature = stack->frames[i]->place.signature;

		if (!frame_is_named_own(stack->frames[i]))
			continue;
		if (!g_hash_table_contains(functions, signature))
			g_hash_table_insert(
				functions, (void *)signature,
				g_memdup2(&(Inclusive){ cost, NULL, i, 0 }, sizeof(Inclusive)));

		Inclusive *function = g_hash_table_lookup(functions, signature);

		function->ns += function->last_counted == cost ? 0 : cost->ns;
		function->last_counted = cost;
	}
}

/* Where no function stands out, the innermost one that has most of the time under it does. */
static void add_common_caller(const Finder *finder, Finding *finding)
{
	g_autoptr(GHashTable) functions =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	const Inclusive *best = NULL;
	uint64_t total_ns = 0;

	for_each_item(const PathCost *, cost, finder->path->costs) {
		if (cost->step.state != STATE_RUNNING || cost->step.flags & SLICE_NEXT_STACK ||
		    is_accounted_for(finder, &cost->step))
			continue;
		add_inclusive(functions, cost);
		total_ns += cost->ns;
	}
	for_each_value(const Inclusive *, function, functions) {
		if (function->ns > total_ns / 2 &&
		    (!best || function->ns < best->ns ||
		     (function->ns == best->ns && function->index < best->index)))
			best = function;
	}
	if (best)
		finding_add_evidence(finding, "under",
				     stacks_from(finder->profile->stacks, best->largest->step.stack,
						 best->index),
				     finder_text(finder, "%s of the CPU time",
						 finder_percent(finder, best->ns, total_ns)));
}

/* Adds one finding for the @places of a group that are each too small for one. */
static void add_rest(Finder *finder, unsigned group, const GPtrArray *places, bool has_singles)
{
	const char *what = group == GROUP_RUNNING      ? "CPU time"
			   : group == WAIT_GROUP_IO    ? "I/O"
			   : group == WAIT_GROUP_SLEEP ? "sleeps"
						       : "waits";
	uint64_t ns = 0;

	for_each_item(const Place *, place, places)
		ns += place->ns;

	Finding *finding = add_finding(finder, group == GROUP_RUNNING ? "running-spread" : "spread",
				       ns, &((const Place *)places->pdata[0])->step);

	if (!finding)
		return;
	finding->title = finder_text(
		finder, "%s in %u %s%s%s", what, places->len, has_singles ? "other " : "",
		group == GROUP_RUNNING ? "function" : "place", format_plural(places->len));
	if (group == GROUP_RUNNING && finder->path && !has_singles)
		add_common_caller(finder, finding);
	for (unsigned i = 0; i < MIN(places->len, PLACES_SHOWN); i++) {
		const Place *place = places->pdata[i];
		const char *time = finder_duration(finder, place->ns);

		finding_add_evidence(
			finding, role_of(&place->step), place->step.stack,
			finder_text(finder, "%s%s",
				    place->step.flags & SLICE_SAMPLED ? TEXT_ESTIMATE : "", time));
	}
}

static void add_group(Finder *finder, const GPtrArray *places, unsigned group)
{
	g_autoptr(GPtrArray) rest = g_ptr_array_new();
	unsigned singles = 0;

	for_each_item(Place *, place, places) {
		if (group_of(&place->step) != group)
			continue;
		if ((group != GROUP_RUNNING || singles < FUNCTIONS_MAX) &&
		    add_single(finder, place))
			singles++;
		else
			g_ptr_array_add(rest, place);
	}
	if (rest->len)
		add_rest(finder, group, rest, singles);
}

/* Self time includes waits, so the calls are used only where nothing better was recorded. */
static void add_calls(Finder *finder, const CallsProfile *calls)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	g_ptr_array_extend(rows, calls->graph->tree->rows, NULL, NULL);
	sort_by_size(rows, CallRow, self.ns);
	for (unsigned i = 0; i < MIN(rows->len, FUNCTIONS_MAX); i++) {
		const CallRow *row = rows->pdata[i];
		GPtrArray frames = { (void **)&row->function->frame, 1 };
		const Stack *stack = stacks_intern(finder->profile->stacks, &frames, false);
		Finding *finding = finder_add_time(finder, "calls", 0, row->self.ns);

		if (!finding)
			return;
		finding->title =
			finder_text(finder, "self time of %s", finder_function(finder, stack));
		finding->is_estimate = calls->sources[CALLS_FROM_TICK];
		finding->report = &calls_report;
		finding->metric = &call_time_metric;
		finding_add_evidence(finding, "in", stack,
				     finder_text(finder, "%s call%s",
						 finder_amount(finder, row->calls, UNIT_COUNT),
						 format_plural(row->calls)));
	}
}

void find_time_spent(Finder *finder)
{
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	const Profile *profile = finder->profile;

	if (finder->path)
		list_path(finder, places);
	else if (cpu_profile(profile))
		list_samples(finder, places);
	else if (calls_profile(profile))
		add_calls(finder, calls_profile(profile));
	sort_by_size(places, Place, ns);
	for (unsigned group = 0; group <= GROUP_RUNNING; group++)
		add_group(finder, places, group);
}
