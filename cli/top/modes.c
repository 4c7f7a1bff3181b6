#include "cli/top/modes.h"

#include <lttng/lttng.h>
#include <stdlib.h>

#include "cli/record/daemon.h"

/* The first stands for a session that records weft's events at all. */
static const char *const switches[] = {
	"weft:epoch",      "weft:locks_contended", "weft:locks_all",  "weft:lock_wait",
	"weft:heap_auto",  "weft:heap_sample",     "weft:heap_exact", "weft:calls_profile",
	"weft:calls_tick", "weft:calls_trace",
};

typedef struct lttng_handle Handle;
typedef struct lttng_process_attr_tracker_handle Tracker;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Handle, lttng_destroy_handle)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracker, lttng_process_attr_tracker_handle_destroy)

static bool tracks_any(const char *session, char **pids)
{
	g_autoptr(Tracker) tracker = NULL;
	enum lttng_tracking_policy policy;
	const struct lttng_process_attr_values *values;
	unsigned count = 0;

	if (lttng_session_get_tracker_handle(session, LTTNG_DOMAIN_UST,
					     LTTNG_PROCESS_ATTR_VIRTUAL_PROCESS_ID,
					     &tracker) != LTTNG_OK ||
	    lttng_process_attr_tracker_handle_get_tracking_policy(tracker, &policy) != 0)
		return false;
	if (policy != LTTNG_TRACKING_POLICY_INCLUDE_SET)
		return policy == LTTNG_TRACKING_POLICY_INCLUDE_ALL;
	if (lttng_process_attr_tracker_handle_get_inclusion_set(tracker, &values) == 0)
		lttng_process_attr_values_get_count(values, &count);
	for (unsigned i = 0; i < count; i++) {
		pid_t pid = 0;

		lttng_process_attr_values_get_pid_at_index(values, i, &pid);

		g_autofree char *text = g_strdup_printf("%d", pid);

		if (g_strv_contains((const char *const *)pids, text))
			return true;
	}
	return false;
}

static bool enables(struct lttng_event *rule, const char *event)
{
	for (int i = lttng_event_get_exclusion_name_count(rule); i-- > 0;) {
		const char *excluded;

		if (lttng_event_get_exclusion_name(rule, i, &excluded) == 0 &&
		    g_pattern_match_simple(excluded, event))
			return false;
	}
	return rule->enabled && g_pattern_match_simple(rule->name, event);
}

/* Returns a bit for each switch. */
static int enabled_in_channel(Handle *handle, const char *channel)
{
	g_autofree struct lttng_event *rules = NULL;
	int enabled = 0;

	for (int i = lttng_list_events(handle, channel, &rules); i-- > 0;) {
		for (size_t bit = 0; bit < G_N_ELEMENTS(switches); bit++)
			enabled |= enables(&rules[i], switches[bit]) << bit;
	}
	return enabled;
}

static int enabled_in_session(const char *session)
{
	g_autoptr(Handle) handle =
		lttng_create_handle(session, &(struct lttng_domain){ .type = LTTNG_DOMAIN_UST });
	g_autofree struct lttng_channel *channels = NULL;
	int enabled = 0;

	for (int i = handle ? lttng_list_channels(handle, &channels) : 0; i-- > 0;) {
		if (channels[i].enabled)
			enabled |= enabled_in_channel(handle, channels[i].name);
	}
	return enabled;
}

static int enabled_by_others(const Plan *plan)
{
	g_autofree struct lttng_session *sessions = NULL;
	int enabled = 0;

	for (int i = lttng_list_sessions(&sessions); i-- > 0;) {
		const char *name = sessions[i].name;

		if (sessions[i].enabled && !g_str_has_prefix(name, WATCHING_PREFIX) &&
		    tracks_any(name, plan->pids))
			enabled |= enabled_in_session(name);
	}
	return enabled;
}

GStrv modes_left_off(const Plan *plan)
{
	int enabled = daemon_ask(enabled_by_others, plan);

	if (enabled < 0 || !(enabled & 1))
		return NULL;

	g_autoptr(GStrvBuilder) left_off = g_strv_builder_new();

	for (size_t bit = 0; bit < G_N_ELEMENTS(switches); bit++) {
		if (!(enabled >> bit & 1))
			g_strv_builder_add(left_off, switches[bit]);
	}
	return g_strv_builder_end(left_off);
}
