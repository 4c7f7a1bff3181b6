#include "analysis/subjects/calls/calls-profile.h"

static void free_latency(void *latency)
{
	latency_clear(latency);
	g_free(latency);
}

CallsProfile *calls_profile_new(void)
{
	CallsProfile *calls = g_new0(CallsProfile, 1);

	calls->graph = call_graph_new();
	calls->graph->counts_calls = true;
	calls->filters = g_ptr_array_new();
	calls->latencies = g_ptr_array_new_with_free_func(free_latency);
	calls->latency_index = g_hash_table_new(NULL, NULL);
	return calls;
}

void calls_profile_free(void *result)
{
	CallsProfile *calls = result;

	g_hash_table_unref(calls->latency_index);
	g_ptr_array_unref(calls->latencies);
	g_ptr_array_unref(calls->filters);
	call_graph_free(calls->graph);
	g_free(calls);
}

GPtrArray *calls_profile_latencies(const CallsProfile *calls)
{
	g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
	const char *chosen = calls->graph->view.function;
	GPtrArray *latencies = g_ptr_array_new();

	for_each_item(const CallRow *, row, calls->graph->tree->rows) {
		if (!chosen || call_function_matches(row->function, chosen))
			g_hash_table_add(shown, (void *)row->function);
	}
	for_each_item(FunctionLatency *, row, calls->latencies) {
		if (g_hash_table_contains(shown, row->function))
			g_ptr_array_add(latencies, row);
	}
	return latencies;
}

const char *calls_profile_mode(const CallsProfile *calls)
{
	static const char *const names[CALLS_SOURCES] = { "profile", "tick", "trace", "classic" };
	const char *mode = NULL;

	for (CallsSource source = 0; source < CALLS_SOURCES; source++) {
		if (calls->sources[source])
			mode = mode ? "mixed" : names[source];
	}
	return mode;
}

bool calls_window_is_approximate(const Profile *profile)
{
	const bool *sources = calls_profile(profile)->sources;

	return (profile->selection.from_ns || profile->selection.to_ns) &&
	       (sources[CALLS_FROM_PROFILE] || sources[CALLS_FROM_TICK]);
}
