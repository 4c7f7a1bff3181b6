#include "analysis/call-graph/call-graph.h"

#include "analysis/profile/sort.h"
#include "analysis/profile/tables.h"
#include "analysis/symbols/names/name.h"

static unsigned hash_function(const void *pointer)
{
	const Frame *frame = ((const CallFunction *)pointer)->frame;

	return frame->place.signature ? g_str_hash(frame->place.signature) : frame->address;
}

/* Copies of a static function from one header are equal. Others with its name are not. */
static gboolean functions_are_equal(const void *first, const void *second)
{
	const Frame *a = ((const CallFunction *)first)->frame;
	const Frame *b = ((const CallFunction *)second)->frame;

	if (g_strcmp0(a->place.signature, b->place.signature) != 0 ||
	    g_strcmp0(a->place.file, b->place.file) != 0)
		return false;
	return a->binary == b->binary &&
	       (a->address == b->address || (a->place.file && a->place.signature));
}

unsigned call_path_hash(const void *path)
{
	return pair_hash(path) * 31 +
	       g_direct_hash(G_STRUCT_MEMBER(void *, path, offsetof(CallPath, call.site)));
}

gboolean call_path_equal(const void *first, const void *second)
{
	return memcmp(first, second, offsetof(CallPath, call.is_direct)) == 0;
}

static void free_thread(void *thread)
{
	g_array_unref(((CallThread *)thread)->costs);
	g_free(thread);
}

CallGraph *call_graph_new(void)
{
	CallGraph *graph = g_new0(CallGraph, 1);

	graph->functions = g_hash_table_new_full(hash_function, functions_are_equal, g_free, NULL);
	graph->paths = g_hash_table_new_full(call_path_hash, call_path_equal, g_free, NULL);
	graph->threads = g_ptr_array_new_with_free_func(free_thread);
	return graph;
}

void call_graph_free(CallGraph *graph)
{
	g_clear_pointer(&graph->tree, call_tree_free);
	g_ptr_array_unref(graph->threads);
	g_hash_table_unref(graph->paths);
	g_hash_table_unref(graph->functions);
	g_free(graph);
}

const CallFunction *call_graph_function(CallGraph *graph, const Frame *frame, GStringChunk *texts)
{
	CallFunction wanted = { .frame = frame };
	CallFunction *function = g_hash_table_lookup(graph->functions, &wanted);

	if (function)
		return function;

	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_name(frame, name);
	wanted.name = wanted.label = g_string_chunk_insert_const(texts, name->str);
	function = g_memdup2(&wanted, sizeof wanted);
	g_hash_table_add(graph->functions, function);
	return function;
}

const CallPath *call_graph_path(CallGraph *graph, const CallPath *parent, Call call)
{
	return set_get(CallPath, graph->paths, (&(CallPath){ parent, call }));
}

static void label_overloads(CallGraph *graph)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);

	for_each_key(CallFunction *, function, graph->functions) {
		CallFunction *same_name = g_hash_table_lookup(by_name, function->name);

		if (!same_name) {
			g_hash_table_insert(by_name, (char *)function->name, function);
		} else if (function->frame->place.signature && same_name->frame->place.signature) {
			function->label = function->frame->place.signature;
			same_name->label = same_name->frame->place.signature;
		}
	}
}

void call_graph_view(CallGraph *graph, const CallsView *view)
{
	label_overloads(graph);
	graph->view = *view;
	g_clear_pointer(&graph->tree, call_tree_free);
	graph->tree = call_tree_new(graph, NULL);
	sort_by_size(graph->threads, CallThread, calls);
	sort_by_size(graph->threads, CallThread, total_ns);
}

bool call_function_matches(const CallFunction *function, const char *pattern)
{
	return name_matches_pattern(
		(Name){ function->name, .signature = function->frame->place.signature }, pattern);
}
