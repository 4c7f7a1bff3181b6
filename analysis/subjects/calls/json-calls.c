/* Writes the JSON of instrumented calls. */
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/writer/json-writer.h"

static json_object *convert_threads(JsonWriter *out, const CallGraph *graph)
{
	json_object *list = json_object_new_array();

	for_each_item(const CallThread *, thread, graph->threads) {
		if (!thread->calls && !thread->total_ns)
			break;

		json_object *object = convert_thread(&thread->thread);

		put_process(object, thread->process);
		put_number(object, "calls", thread->calls);
		put_number(object, "inclusive_ns", thread->total_ns);
		if (graph->view.per_thread) {
			g_autoptr(CallTree) tree = call_tree_new(graph, thread);

			call_tree_put(out, object, graph, tree);
		}
		json_object_array_add(list, object);
	}
	return list;
}

static json_object *convert_calls(JsonWriter *out, const CallsProfile *calls)
{
	const CallGraph *graph = calls->graph;
	g_autoptr(GPtrArray) latencies = calls_profile_latencies(calls);
	json_object *object = json_object_new_object();

	put_text(object, "mode", calls_profile_mode(calls));
	put_flag(object, "sampled", calls->sources[CALLS_FROM_TICK]);
	put_known(object, "depth_limit", (int64_t)calls->depth_limit);
	put_known(object, "min_duration_ns", (int64_t)calls->shortest_ns);
	put_known(object, "overhead_per_call_ns",
		  (int64_t)(2.0 * calls->hook_ps / PS_PER_NS + 0.5));
	put_list(out, object, "filters", calls->filters, convert_text);
	put_number(object, "calls", graph->tree->calls);
	put_number(object, "untimed_calls", graph->tree->untimed_calls);
	call_time_put(object, "inclusive", graph->tree->total);
	call_tree_put(out, object, graph, graph->tree);
	put(object, "threads", convert_threads(out, graph));
	put_top(out, object, "durations", latencies, latency_convert);
	return object;
}

void calls_write_json(JsonWriter *out, json_object *root)
{
	const CallsProfile *calls = calls_profile(out->profile);

	put(root, "calls", calls ? convert_calls(out, calls) : NULL);
}
