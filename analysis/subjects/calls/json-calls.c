/* Writes the JSON of instrumented calls. */
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/writer/json-writer.h"

static void put_time(json_object *object, const char *prefix, CallTime time)
{
	char key[sizeof "inclusive_mostly_overhead"];

	g_snprintf(key, sizeof key, "%s_ns", prefix);
	put_number(object, key, time.ns);
	g_snprintf(key, sizeof key, "%s_overhead_ns", prefix);
	put_number(object, key, time.overhead_ns);
	g_snprintf(key, sizeof key, "%s_mostly_overhead", prefix);
	put_flag(object, key, call_time_is_mostly_overhead(time));
}

static json_object *describe_function(const CallFunction *function)
{
	json_object *object = json_object_new_object();

	put_text(object, "function", function->name);
	put_text(object, "signature", function->frame->place.signature);
	put_text(object, "file", function->frame->place.file);
	put_known(object, "line", function->frame->place.line);
	return object;
}

static void put_call(JsonWriter *out, json_object *object, const Call *call)
{
	put(object, "called_at", call->site ? convert_frame(out, call->site) : NULL);
	put_flag(object, "inlined", call->inlined);
}

static json_object *convert_line(JsonWriter *out, const void *item)
{
	const CallLine *line = item;
	json_object *object = json_object_new_object();

	put_call(out, object, &line->call);
	put_number(object, "calls", line->calls);
	put_time(object, "inclusive", line->total);
	return object;
}

static json_object *convert_pair(JsonWriter *out, const CallPair *pair, const CallFunction *other)
{
	json_object *object = describe_function(other);

	put_number(object, "calls", pair->calls);
	put_time(object, "inclusive", pair->total);
	put_list(out, object, "sites", pair->lines, convert_line);
	return object;
}

static json_object *convert_caller(JsonWriter *out, const void *pair)
{
	return convert_pair(out, pair, ((const CallPair *)pair)->caller);
}

static json_object *convert_callee(JsonWriter *out, const void *pair)
{
	return convert_pair(out, pair, ((const CallPair *)pair)->callee);
}

static json_object *convert_row(JsonWriter *out, const void *item)
{
	const CallRow *row = item;
	json_object *object = describe_function(row->function);

	put_text(object, "module", row->function->frame->module);
	put_flag(object, "recursive", row->is_recursive);
	put_number(object, "calls", row->calls);
	put_time(object, "self", row->self);
	put_time(object, "inclusive", row->total);
	put_list(out, object, "callers", row->callers, convert_caller);
	put_list(out, object, "callees", row->callees, convert_callee);
	return object;
}

/* The tree is a flat list of nodes, because readers of JSON give up on deep nesting. */
static json_object *convert_node(JsonWriter *out, const void *item)
{
	const CallNode *node = item;
	json_object *object = describe_function(node->call.function);

	put_number(object, "id", node->index);
	put(object, "parent", node->parent ? json_object_new_uint64(node->parent->index) : NULL);
	put_number(object, "depth", node->depth);
	put_call(out, object, &node->call);
	put_number(object, "calls", node->calls);
	put_time(object, "self", node->self);
	put_time(object, "inclusive", node->total);
	return object;
}

static void put_tree(JsonWriter *out, json_object *object, const CallTree *tree,
		     const CallsView *view)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for_each_item(CallRow *, row, tree->rows) {
		if (!view->function || call_function_matches(row->function, view->function))
			g_ptr_array_add(rows, row);
	}
	if (view->only_tree && !view->only_flat && !view->function)
		put(object, "functions", NULL);
	else
		put_top(out, object, "functions", rows, convert_row);
	if (!view->only_tree && (view->only_flat || view->function)) {
		put(object, "tree", NULL);
		return;
	}

	g_autoptr(GPtrArray) nodes = call_tree_largest(tree, out->top);

	put_list(out, object, "tree", nodes, convert_node);
}

static json_object *convert_threads(JsonWriter *out, const CallsProfile *calls)
{
	json_object *list = json_object_new_array();

	for_each_item(const CallThread *, thread, calls->threads) {
		if (!thread->calls && !thread->total_ns)
			break;

		json_object *object = convert_thread(&thread->thread);

		put_process(object, thread->process);
		put_number(object, "calls", thread->calls);
		put_number(object, "inclusive_ns", thread->total_ns);
		if (calls->view.per_thread) {
			g_autoptr(CallTree) tree = call_tree_new(calls, thread);

			put_tree(out, object, tree, &calls->view);
		}
		json_object_array_add(list, object);
	}
	return list;
}

static json_object *convert_calls(JsonWriter *out, const CallsProfile *calls)
{
	json_object *object = json_object_new_object();

	put_text(object, "mode", calls_profile_mode(calls));
	put_flag(object, "sampled", calls->sources[CALLS_FROM_TICK]);
	put_known(object, "depth_limit", (int64_t)calls->depth_limit);
	put_known(object, "min_duration_ns", (int64_t)calls->shortest_ns);
	put_known(object, "overhead_per_call_ns",
		  (int64_t)(2.0 * calls->hook_ps / PS_PER_NS + 0.5));
	put_number(object, "calls", calls->tree->calls);
	put_time(object, "inclusive", calls->tree->total);
	put_tree(out, object, calls->tree, &calls->view);
	put(object, "threads", convert_threads(out, calls));
	return object;
}

void calls_write_json(JsonWriter *out, json_object *root)
{
	const CallsProfile *calls = calls_profile(out->profile);

	put(root, "calls", calls ? convert_calls(out, calls) : NULL);
}
