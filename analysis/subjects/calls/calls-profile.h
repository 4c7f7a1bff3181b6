/* The result of the calls subject: the call graph of the instrumented functions. */
#pragma once

#include "analysis/call-graph/call-graph.h"
#include "analysis/latency/latency.h"

#define PS_PER_NS 1000

typedef enum {
	CALLS_FROM_PROFILE,
	CALLS_FROM_TICK,
	CALLS_FROM_TRACE,
	CALLS_FROM_CLASSIC,
	CALLS_SOURCES
} CallsSource;

typedef struct {
	Latency latency; /* It comes first, so that either pointer gives the other. */
	const CallFunction *function;
} FunctionLatency;

typedef struct CallsProfile {
	CallGraph *graph; /* Its view changes the metrics too. */
	bool sources[CALLS_SOURCES];
	uint32_t hook_ps;
	uint64_t depth_limit; /* These two limits applied while recording. 0 means no limit. */
	uint64_t shortest_ns;
	GPtrArray *filters; /* Those of `weft record`, as interned flags like "--exclude=f". */
	/*
	 * Of FunctionLatency, for the calls whose entry and exit are in the trace. The function
	 * whose slowest call exceeds its median by the most comes first.
	 */
	GPtrArray *latencies;
	GHashTable *latency_index; /* The same, by CallFunction. */
} CallsProfile;

extern const Subject calls_subject;
extern const Metric call_time_metric, call_count_metric;
extern const Report calls_report;
extern const Pane calls_panes[];

/* Returns NULL if calls were not recorded. */
static inline CallsProfile *calls_profile(const Profile *profile)
{
	return profile_result(profile, &calls_subject);
}

void calls_write_json(struct JsonWriter *out, struct json_object *root);

static inline void calls_filters_add(GPtrArray *filters, const char *flag)
{
	if (!g_ptr_array_find(filters, flag, NULL))
		g_ptr_array_add(filters, (char *)flag);
}

CallsProfile *calls_profile_new(void);
void calls_profile_free(void *result);

/* Returns the latencies of the functions that the graph's view shows. The caller frees the array.
 */
GPtrArray *calls_profile_latencies(const CallsProfile *calls);

/* Returns "profile", "tick", "trace", "classic" or "mixed". */
const char *calls_profile_mode(const CallsProfile *calls);

/* Whether --from or --to cuts through tallies, which do not say when each call was made. */
bool calls_window_is_approximate(const Profile *profile);
