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
} Place;

static void add_place(GPtrArray *places, Place place)
{
	if (place.ns)
		g_ptr_array_add(places, g_memdup2(&place, sizeof place));
}

static bool is_accounted_for(const Survey *survey, const PathStep *step)
{
	const Finding *disease = g_hash_table_lookup(
		survey->explained, own_frame(survey_unlabelled(survey, step->stack)));

	if (disease && disease->effect == survey->findings->main_effect)
		return true;
	return step_state(step) == STATE_RUNNABLE || step->state == STATE_UNEXPLAINED ||
	       step_lock(step);
}

static void list_path(const Survey *survey, GPtrArray *places)
{
	for_each_item(const PathEntry *, entry, survey->path->entries) {
		Place place = { 0 };

		for_each_item(const PathCost *, cost, entry->costs) {
			if (is_accounted_for(survey, &cost->step))
				continue;
			if (!place.ns)
				place = (Place){ 0, cost->step, cost->thread->process };
			place.ns += cost->ns;
		}
		add_place(places, place);
	}
}

static void list_samples(const Survey *survey, GPtrArray *places)
{
	for_each_item(const CpuFunction *, function, cpu_profile(survey->profile)->by_self) {
		if (!function->stacks->len)
			continue;

		PathStep step = { .stack = ((const CpuStack *)function->stacks->pdata[0])->stack,
				  .state = STATE_RUNNING,
				  .kind = LOCK_KINDS,
				  .flags = SLICE_SAMPLED };

		if (!is_accounted_for(survey, &step))
			add_place(places, (Place){ function->self_ns, step, NULL });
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
static const char *name_running(const Survey *survey, const Stack *stack)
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
	return survey_text(survey, "%s", name->str);
}

static const char *describe(const Survey *survey, const PathStep *step)
{
	if (step->state != STATE_RUNNING)
		return survey_call(survey, step->kind, object_name(step->object));
	if (step->kind != LOCK_KINDS)
		return survey_text(survey, "CPU time in %s",
				   survey_call(survey, step->kind, object_name(step->object)));
	if (step->flags & SLICE_NEXT_STACK)
		return "CPU time that has no sample";
	return survey_text(survey, "CPU time in %s", name_running(survey, step->stack));
}

static const char *role_of(const PathStep *step)
{
	if (step->flags & SLICE_NEXT_STACK)
		return "before";
	return step->state == STATE_RUNNING ? "ran in" : "blocked in";
}

static Finding *add_finding(Survey *survey, const char *code, uint64_t ns, const PathStep *step)
{
	Finding *finding = survey_add_time(survey, code, ns, survey->path ? 0 : ns);
	bool has_samples = step->state == STATE_RUNNING && step->flags & SLICE_SAMPLED &&
			   cpu_profile(survey->profile);

	if (!finding)
		return NULL;
	finding->is_estimate = step->flags & SLICE_SAMPLED;
	finding->report = has_samples ? &cpu_report : &path_report;
	finding->metric = survey->path ? &critical_time_metric : &cpu_metric;
	return finding;
}

static bool add_single(Survey *survey, const Place *place)
{
	static const char *const codes[] = {
		[WAIT_GROUP_LOCKS] = "wait", [WAIT_GROUP_THREADS] = "wait",
		[WAIT_GROUP_IO] = "io",      [WAIT_GROUP_SLEEP] = "sleep",
		[WAIT_GROUP_OTHER] = "wait", [GROUP_RUNNING] = "running",
	};
	const PathStep *step = &place->step;
	Finding *finding = add_finding(survey, codes[group_of(step)], place->ns, step);

	if (!finding)
		return false;
	finding->title = describe(survey, step);
	finding->cure = suggest_cure(step);
	finding->lock = step->object ? step->object->row : NULL;
	finding_add_evidence(finding, role_of(step), step->stack,
			     place->process ? survey_process(survey, place->process) : NULL);
	if (step->link) {
		g_autofree char *chain = path_describe_chain(survey->path, step->link);

		finding_add_evidence(finding, "delays", NULL, survey_text(survey, "%s", chain));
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
static void add_common_caller(const Survey *survey, Finding *finding)
{
	g_autoptr(GHashTable) functions =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	const Inclusive *best = NULL;
	uint64_t total_ns = 0;

	for_each_item(const PathCost *, cost, survey->path->costs) {
		if (cost->step.state != STATE_RUNNING || cost->step.flags & SLICE_NEXT_STACK ||
		    is_accounted_for(survey, &cost->step))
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
				     stacks_from(survey->profile->stacks, best->largest->step.stack,
						 best->index),
				     survey_text(survey, "%s of the CPU time",
						 survey_percent(survey, best->ns, total_ns)));
}

/* Adds one finding for the @places of a group that are each too small for one. */
static void add_rest(Survey *survey, unsigned group, const GPtrArray *places, bool has_singles)
{
	const char *what = group == GROUP_RUNNING      ? "CPU time"
			   : group == WAIT_GROUP_IO    ? "I/O"
			   : group == WAIT_GROUP_SLEEP ? "sleeps"
						       : "waits";
	uint64_t ns = 0;

	for_each_item(const Place *, place, places)
		ns += place->ns;

	Finding *finding = add_finding(survey, group == GROUP_RUNNING ? "running-spread" : "spread",
				       ns, &((const Place *)places->pdata[0])->step);

	if (!finding)
		return;
	finding->title = survey_text(
		survey, "%s in %u %s%s%s", what, places->len, has_singles ? "other " : "",
		group == GROUP_RUNNING ? "function" : "place", format_plural(places->len));
	if (group == GROUP_RUNNING && survey->path && !has_singles)
		add_common_caller(survey, finding);
	for (unsigned i = 0; i < MIN(places->len, PLACES_SHOWN); i++) {
		const Place *place = places->pdata[i];
		const char *time = survey_duration(survey, place->ns);

		finding_add_evidence(
			finding, role_of(&place->step), place->step.stack,
			survey_text(survey, "%s%s",
				    place->step.flags & SLICE_SAMPLED ? TEXT_ESTIMATE : "", time));
	}
}

static void add_group(Survey *survey, const GPtrArray *places, unsigned group)
{
	g_autoptr(GPtrArray) rest = g_ptr_array_new();
	unsigned singles = 0;

	for_each_item(Place *, place, places) {
		if (group_of(&place->step) != group)
			continue;
		if ((group != GROUP_RUNNING || singles < FUNCTIONS_MAX) &&
		    add_single(survey, place))
			singles++;
		else
			g_ptr_array_add(rest, place);
	}
	if (rest->len)
		add_rest(survey, group, rest, singles);
}

/* Self time includes waits, so the calls are used only where nothing better was recorded. */
static void add_calls(Survey *survey, const CallsProfile *calls)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	g_ptr_array_extend(rows, calls->graph->tree->rows, NULL, NULL);
	sort_by_size(rows, CallRow, self.ns);
	for (unsigned i = 0; i < MIN(rows->len, FUNCTIONS_MAX); i++) {
		const CallRow *row = rows->pdata[i];
		GPtrArray frames = { (void **)&row->function->frame, 1 };
		const Stack *stack = stacks_intern(survey->profile->stacks, &frames, false);
		Finding *finding = survey_add_time(survey, "calls", 0, row->self.ns);

		if (!finding)
			return;
		finding->title =
			survey_text(survey, "self time of %s", survey_function(survey, stack));
		finding->is_estimate = calls->sources[CALLS_FROM_TICK];
		finding->report = &calls_report;
		finding->metric = &call_time_metric;
		finding_add_evidence(finding, "in", stack,
				     survey_text(survey, "%s call%s",
						 survey_amount(survey, row->calls, UNIT_COUNT),
						 format_plural(row->calls)));
	}
}

void find_time_spent(Survey *survey)
{
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	const Profile *profile = survey->profile;

	if (survey->path)
		list_path(survey, places);
	else if (cpu_profile(profile))
		list_samples(survey, places);
	else if (calls_profile(profile))
		add_calls(survey, calls_profile(profile));
	sort_by_size(places, Place, ns);
	for (unsigned group = 0; group <= GROUP_RUNNING; group++)
		add_group(survey, places, group);
}
