/* Writes the JSON of a call graph. */
#include "analysis/call-graph/call-graph.h"
#include "analysis/writer/json-writer.h"

void call_time_put(json_object *object, const char *prefix, CallTime time)
{
	char key[sizeof "inclusive_mostly_overhead"];

	g_snprintf(key, sizeof key, "%s_ns", prefix);
	put_number(object, key, time.ns);
	g_snprintf(key, sizeof key, "%s_overhead_ns", prefix);
	put_number(object, key, time.overhead_ns);
	g_snprintf(key, sizeof key, "%s_mostly_overhead", prefix);
	put_flag(object, key, call_time_is_mostly_overhead(time));
}

/* Samples count no calls, and no cost of hooks is taken out of them. */
static void put_figures(const CallGraph *graph, json_object *object, uint64_t calls,
			uint64_t untimed_calls, const CallTime *self, CallTime total)
{
	if (!graph->counts_calls) {
		if (self)
			put_number(object, "self_ns", self->ns);
		put_number(object, "inclusive_ns", total.ns);
		return;
	}
	put_number(object, "calls", calls);
	put_number(object, "untimed_calls", untimed_calls);
	put_flag(object, "counted_only", call_time_is_counted_only(total, calls, untimed_calls));
	if (self)
		call_time_put(object, "self", *self);
	call_time_put(object, "inclusive", total);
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

static json_object *convert_pair(JsonWriter *out, const CallGraph *graph, const CallPair *pair,
				 const CallFunction *other)
{
	json_object *object = describe_function(other);
	json_object *sites = json_object_new_array();

	put_figures(graph, object, pair->calls, pair->untimed_calls, NULL, pair->total);
	for_each_item(const CallLine *, line, pair->lines) {
		json_object *site = json_object_new_object();

		put_call(out, site, &line->call);
		put_figures(graph, site, line->calls, line->untimed_calls, NULL, line->total);
		json_object_array_add(sites, site);
	}
	put(object, "sites", sites);
	return object;
}

static json_object *convert_row(JsonWriter *out, const CallGraph *graph, const CallRow *row)
{
	json_object *object = describe_function(row->function);
	json_object *callers = json_object_new_array();
	json_object *callees = json_object_new_array();

	put_text(object, "module", row->function->frame->module);
	put_flag(object, "recursive", row->is_recursive);
	put_figures(graph, object, row->calls, row->untimed_calls, &row->self, row->total);
	for_each_item(const CallPair *, pair, row->callers)
		json_object_array_add(callers, convert_pair(out, graph, pair, pair->caller));
	for_each_item(const CallPair *, pair, row->callees)
		json_object_array_add(callees, convert_pair(out, graph, pair, pair->callee));
	put(object, "callers", callers);
	put(object, "callees", callees);
	return object;
}

static json_object *convert_rows(JsonWriter *out, const CallGraph *graph, const CallTree *tree)
{
	const char *wanted = graph->view.function;
	json_object *list = json_object_new_array();

	for_each_item(const CallRow *, row, tree->rows) {
		if (out->top && json_object_array_length(list) == out->top)
			break;
		if (!wanted || call_function_matches(row->function, wanted))
			json_object_array_add(list, convert_row(out, graph, row));
	}
	return list;
}

/* The tree is a flat list of nodes, because readers of JSON give up on deep nesting. */
static json_object *convert_nodes(JsonWriter *out, const CallGraph *graph, const CallTree *tree)
{
	g_autoptr(GPtrArray) nodes = call_tree_largest(tree, out->top);
	json_object *list = json_object_new_array();

	for_each_item(const CallNode *, node, nodes) {
		json_object *object = describe_function(node->call.function);

		put_number(object, "id", node->index);
		put(object, "parent",
		    node->parent ? json_object_new_uint64(node->parent->index) : NULL);
		put_number(object, "depth", node->depth);
		put_call(out, object, &node->call);
		put_figures(graph, object, node->calls, node->untimed_calls, &node->self,
			    node->total);
		json_object_array_add(list, object);
	}
	return list;
}

void call_tree_put(JsonWriter *out, json_object *object, const CallGraph *graph,
		   const CallTree *tree)
{
	const CallsView *view = &graph->view;
	bool has_rows = !view->only_tree || view->only_flat || view->function;
	bool has_nodes = view->only_tree || (!view->only_flat && !view->function);

	put(object, "functions", has_rows ? convert_rows(out, graph, tree) : NULL);
	put(object, "tree", has_nodes ? convert_nodes(out, graph, tree) : NULL);
}
