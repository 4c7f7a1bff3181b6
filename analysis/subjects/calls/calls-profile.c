#include "analysis/subjects/calls/calls-profile.h"

CallsProfile *calls_profile_new(void)
{
	CallsProfile *calls = g_new0(CallsProfile, 1);

	calls->graph = call_graph_new();
	calls->graph->counts_calls = true;
	return calls;
}

void calls_profile_free(void *result)
{
	call_graph_free(((CallsProfile *)result)->graph);
	g_free(result);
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
