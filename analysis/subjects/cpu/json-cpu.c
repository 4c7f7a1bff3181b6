/* Writes the JSON of CPU samples. */
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/writer/json-writer.h"

static json_object *convert_stack(JsonWriter *out, const void *item)
{
	const CpuStack *row = item;
	json_object *object = json_object_new_object();

	put_number(object, "cpu_ns", row->cpu_ns);
	put_number(object, "samples", row->samples);
	put_stack_and_threads(out, object, row->stack, &row->threads);
	return object;
}

static json_object *convert_function(JsonWriter *out, const CpuFunction *function)
{
	const Frame *frame = function->frame;
	json_object *object = json_object_new_object();

	put_text(object, "function", function->name);
	put_text(object, "signature", frame->place.signature);
	put_text(object, "file", frame->place.function ? frame->place.file : NULL);
	put_text(object, "module", frame->module);
	put_flag(object, "inlined", function->inlined);
	put_number(object, "self_ns", function->self_ns);
	put_number(object, "inclusive_ns", function->inclusive_ns);
	put_list(out, object, "stacks", function->stacks, convert_stack);
	return object;
}

/* Lists the functions that are among the first out->top by self or by inclusive time. */
static json_object *convert_functions(JsonWriter *out, const CpuProfile *cpu)
{
	g_autoptr(GHashTable) largest = g_hash_table_new(NULL, NULL);
	json_object *list = json_object_new_array();

	for (unsigned i = 0; i < MIN(out->top, cpu->by_inclusive->len); i++)
		g_hash_table_add(largest, cpu->by_inclusive->pdata[i]);
	for (unsigned i = 0; i < cpu->by_self->len; i++) {
		if (!out->top || i < out->top ||
		    g_hash_table_contains(largest, cpu->by_self->pdata[i]))
			json_object_array_add(list, convert_function(out, cpu->by_self->pdata[i]));
	}
	return list;
}

static json_object *convert_cpu_thread(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	static const char *const obstacles[CPU_OBSTACLES + 1] = {
		[CPU_SANDBOX] = "sandbox",
		[CPU_SMALL_STACK] = "small-stack",
		[CPU_NO_TIMER] = "no-timer",
		[CPU_OBSTACLES] = "other",
	};
	const CpuThread *row = item;
	json_object *object = convert_thread(&row->thread);

	put_process(object, row->process);
	put_number(object, "cpu_ns", row->cpu_ns);
	put_text(object, "unsampled", obstacles[row->obstacle]);
	return object;
}

static json_object *convert_graph(JsonWriter *out, const CallGraph *graph)
{
	json_object *object = json_object_new_object();

	call_tree_put(out, object, graph, graph->tree);
	return object;
}

static json_object *convert_cpu(JsonWriter *out, const CpuProfile *cpu)
{
	json_object *object = json_object_new_object();

	put_number(object, "cpu_ns", cpu->ranked_ns);
	put_number(object, "samples", cpu->ranked_samples);
	put_known(object, "period_ns", (int64_t)cpu->period_ns);
	put_known(object, "clock_ns", out->profile->under ? 0 : (int64_t)cpu->clock_ns);
	put(object, "functions", convert_functions(out, cpu));
	if (out->profile->under)
		put(object, "threads", NULL);
	else
		put_top(out, object, "threads", cpu->threads, convert_cpu_thread);
	put(object, "call_graph", convert_graph(out, cpu_profile_graph(out->profile)));
	return object;
}

void cpu_write_json(JsonWriter *out, json_object *root)
{
	const CpuProfile *cpu = cpu_profile(out->profile);

	put(root, "cpu", cpu ? convert_cpu(out, cpu) : NULL);
}
