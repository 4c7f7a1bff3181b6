#include "analysis/subjects/cpu/cpu-profile.h"

#include <inttypes.h>

#include "analysis/profile/scope.h"
#include "analysis/profile/sort.h"
#include "weft/clock.h"

struct function_builder {
	CpuProfile *cpu;
	GStringChunk *texts;
	bool all_frames;
	GHashTable *by_name; /* From a frame to the functions of its name and binary. */
};

void cpu_stack_free(CpuStack *row)
{
	thread_set_clear(&row->threads);
	g_free(row);
}

void cpu_stack_merge(GPtrArray *rows, GHashTable *index, const CpuStack *cost)
{
	CpuStack *row = g_hash_table_lookup(index, cost->stack);

	if (!row) {
		row = g_new0(CpuStack, 1);
		row->stack = cost->stack;
		g_hash_table_insert(index, (void *)row->stack, row);
		g_ptr_array_add(rows, row);
	}
	row->cpu_ns += cost->cpu_ns;
	row->samples += cost->samples;
	thread_set_merge(&row->threads, &cost->threads);
}

static void free_function(void *function)
{
	g_ptr_array_unref(((CpuFunction *)function)->stacks);
	g_free(function);
}

CpuProfile *cpu_profile_new(void)
{
	CpuProfile *cpu = g_new0(CpuProfile, 1);

	cpu->stacks = g_ptr_array_new_with_free_func((GDestroyNotify)cpu_stack_free);
	cpu->stack_index = g_hash_table_new(NULL, NULL);
	cpu->trimmed = g_ptr_array_new_with_free_func((GDestroyNotify)cpu_stack_free);
	cpu->by_self = g_ptr_array_new_with_free_func(free_function);
	cpu->by_inclusive = g_ptr_array_new();
	cpu->threads = g_ptr_array_new_with_free_func(g_free);
	cpu->functions = g_hash_table_new(NULL, NULL);
	return cpu;
}

void cpu_profile_free(void *result)
{
	CpuProfile *cpu = result;

	g_clear_pointer(&cpu->graph, call_graph_free);
	g_hash_table_unref(cpu->functions);
	g_ptr_array_unref(cpu->threads);
	g_ptr_array_unref(cpu->by_inclusive);
	g_ptr_array_unref(cpu->by_self);
	g_ptr_array_unref(cpu->trimmed);
	g_hash_table_unref(cpu->stack_index);
	g_ptr_array_unref(cpu->stacks);
	g_free(cpu);
}

/* Returns 0 if the function has a name, or if its start is unknown. */
static uint64_t unnamed_start(const Frame *frame)
{
	return frame->binary && !frame->place.function
		       ? binary_function_start(frame->binary, frame->address)
		       : 0;
}

static unsigned hash_name(const void *frame)
{
	const char *signature = ((const Frame *)frame)->place.signature;

	return signature ? g_str_hash(signature) : (unsigned)unnamed_start(frame);
}

static gboolean names_are_equal(const void *first, const void *second)
{
	const Frame *a = first;
	const Frame *b = second;

	return a->binary == b->binary && g_strcmp0(a->place.signature, b->place.signature) == 0 &&
	       unnamed_start(a) == unnamed_start(b);
}

/* Static functions may share a name, and one function may have lines in several files. */
static bool is_in_function(const Frame *frame, const CpuFunction *function)
{
	const Frame *known = function->frame;

	return !frame->place.function || !frame->place.file || !known->place.file ||
	       g_str_equal(frame->place.file, known->place.file) ||
	       binary_same_function(frame->binary, frame->address, known->address);
}

static const char *name_function(GStringChunk *texts, const Frame *frame)
{
	if (frame->place.function)
		return frame->place.function;

	g_autofree char *module = frame->module ? g_path_get_basename(frame->module) : NULL;
	uint64_t start = unnamed_start(frame);
	g_autofree char *name = start ? g_strdup_printf("%s+0x%" PRIx64, module, start)
				      : g_strdup_printf("[%s]", module ? module : "unknown");

	return g_string_chunk_insert_const(texts, name);
}

static CpuFunction *find_function(struct function_builder *builder, const Frame *frame)
{
	GPtrArray *same_name = g_hash_table_lookup(builder->by_name, frame);

	if (!same_name) {
		same_name = g_ptr_array_new();
		g_hash_table_insert(builder->by_name, (void *)frame, same_name);
	}
	for_each_item(CpuFunction *, known, same_name) {
		if (is_in_function(frame, known))
			return known;
	}

	CpuFunction *function = g_new(CpuFunction, 1);

	*function = (CpuFunction){ .name = name_function(builder->texts, frame),
				   .frame = frame,
				   .inlined = true,
				   .stacks = g_ptr_array_new(),
				   .place = *frame };
	function->place.place.line = 0;
	function->called = (CallFunction){ &function->place, function->name, function->name };
	g_ptr_array_add(same_name, function);
	g_ptr_array_add(builder->cpu->by_self, function);
	g_ptr_array_add(builder->cpu->by_inclusive, function);
	return function;
}

static CpuFunction *function_of(struct function_builder *builder, const Frame *frame)
{
	CpuFunction *function = g_hash_table_lookup(builder->cpu->functions, frame);

	if (!function) {
		function = find_function(builder, frame);
		function->inlined &= frame->place.inlined;
		g_hash_table_insert(builder->cpu->functions, (void *)frame, function);
	}
	return function;
}

static void merge_stack(struct function_builder *builder, CpuStack *row)
{
	/* Going inwards makes a caller rank above a callee that takes all of its time. */
	for (size_t i = stack_own_depth(row->stack); i-- > 0;) {
		const Frame *frame = row->stack->frames[i];

		if (i > 0 && !builder->all_frames && frame_is_folded_in_samples(frame))
			continue;

		CpuFunction *function = function_of(builder, frame);

		if (function->last_counted != row)
			function->inclusive_ns += row->cpu_ns;
		function->last_counted = row;
		if (i == 0) {
			function->self_ns += row->cpu_ns;
			g_ptr_array_add(function->stacks, row);
		}
	}
}

/*
 * Removes the standard library's frames from both ends of a stack. Those between the program's own
 * frames stay, because they show how one led to the other.
 */
static const Stack *trim_stack(Stacks *stacks, const Stack *stack)
{
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	size_t first = stack_first_running(stack);
	size_t end = stack_own_depth(stack);
	size_t own_depth = end;

	/* A label such as [weft] is a row of its own, under the function that caused the work. */
	if (!stack->frames[0]->binary) {
		g_ptr_array_add(frames, (void *)stack->frames[0]);
		for (first = 1;
		     first + 1 < end && frame_is_folded_in_samples(stack->frames[first]);)
			first++;
	}
	while (end > first + 1 && frame_is_folded_in_samples(stack->frames[end - 1]))
		end--;
	if (end == own_depth || stack->truncated)
		end = stack->depth;
	for (size_t i = first; i < end; i++)
		g_ptr_array_add(frames, (void *)stack->frames[i]);
	return stacks_intern(stacks, frames, stack->truncated);
}

static void trim_stacks(Profile *profile, bool all_frames)
{
	g_autoptr(GHashTable) index = g_hash_table_new(NULL, NULL);
	CpuProfile *cpu = cpu_profile(profile);

	for_each_item(const CpuStack *, row, cpu->stacks) {
		CpuStack cost = *row;

		if (profile->under &&
		    !relation_is_under(scope_relate(profile->under, cost.stack, STACKS_SAMPLED)))
			continue;
		cpu->ranked_ns += cost.cpu_ns;
		cpu->ranked_samples += cost.samples;
		if (!all_frames)
			cost.stack = trim_stack(profile->stacks, cost.stack);
		cpu_stack_merge(cpu->trimmed, index, &cost);
	}
	sort_by_size(cpu->trimmed, CpuStack, cpu_ns);
}

void cpu_profile_rank(Profile *profile, bool all_frames)
{
	CpuProfile *cpu = cpu_profile(profile);
	g_autoptr(GHashTable) by_name = g_hash_table_new_full(hash_name, names_are_equal, NULL,
							      (GDestroyNotify)g_ptr_array_unref);
	struct function_builder builder = { cpu, profile->texts, all_frames, by_name };

	sort_by_size(cpu->stacks, CpuStack, cpu_ns);
	g_clear_pointer(&cpu->graph, call_graph_free);
	g_hash_table_remove_all(cpu->functions);
	g_ptr_array_set_size(cpu->by_inclusive, 0);
	g_ptr_array_set_size(cpu->by_self, 0);
	g_ptr_array_set_size(cpu->trimmed, 0);
	cpu->ranked_ns = cpu->ranked_samples = 0;
	trim_stacks(profile, all_frames);
	for_each_item(CpuStack *, row, cpu->trimmed)
		merge_stack(&builder, row);
	sort_by_size(cpu->by_inclusive, CpuFunction, inclusive_ns);
	sort_by_size(cpu->by_self, CpuFunction, inclusive_ns);
	sort_by_size(cpu->by_self, CpuFunction, self_ns);
	sort_by_size(cpu->threads, CpuThread, cpu_ns);
}

static const CallPath *path_of(const Profile *profile, CallGraph *graph, const Stack *stack)
{
	const CallPath *path = NULL;
	const Frame *caller = NULL;

	if (stack->truncated) {
		const Frame *label = stacks_label(profile->stacks, LABEL_TRUNCATED)->frames[0];
		Call call = { .function = call_graph_function(graph, label, profile->texts) };

		path = call_graph_path(graph, NULL, call);
	}
	for (size_t i = stack_own_depth(stack); i-- > 0;) {
		const Frame *frame = stack->frames[i];
		const CpuFunction *function =
			g_hash_table_lookup(cpu_profile(profile)->functions, frame);

		if (!function)
			continue;
		path = call_graph_path(
			graph, path,
			(Call){ &function->called, caller, true, frame->place.inlined });
		caller = frame;
	}
	return path;
}

CallGraph *cpu_profile_graph(const Profile *profile)
{
	CpuProfile *cpu = cpu_profile(profile);

	if (cpu->graph)
		return cpu->graph;

	CallThread *all_threads = g_new0(CallThread, 1);

	cpu->graph = call_graph_new();
	cpu->graph->is_sampled = true;
	all_threads->costs = g_array_new(false, false, sizeof(CallCost));
	for_each_item(const CpuStack *, row, cpu->trimmed) {
		CallCost cost = { path_of(profile, cpu->graph, row->stack),
				  .self.ns = row->cpu_ns };

		g_array_append_val(all_threads->costs, cost);
	}
	g_ptr_array_add(cpu->graph->threads, all_threads);
	call_graph_view(cpu->graph, &(CallsView){ 0 });
	return cpu->graph;
}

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
	uint64_t tick_ns = accuracy(profile, metric).tick_ns;

	for_each_item(const CpuStack *, row, cpu_profile(profile)->stacks) {
		if (row->cpu_ns)
			visit(row->stack, estimate_from_ticks(row->cpu_ns, tick_ns), data);
	}
}

static HostTotal host_total(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
			    const Host *host)
{
	HostTotal total = { 0 };

	for_each_item(const CpuThread *, thread, cpu_profile(profile)->threads) {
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
	.preference = 3,
	.least_preferred = 20 * NS_PER_MS, /* A few samples fall anywhere. */
	.page = { .title = "CPU", .subtitle = "time, from samples", .colour = "cpu" },
	.accuracy = accuracy,
	.visit = visit_stacks,
	.host_total = host_total,
};
