#include "cli/top/modes.h"

#include <lttng/lttng.h>

#include "cli/record/attach.h"
#include "cli/record/daemon.h"
#include "cli/record/tree.h"

/* The first stands for a session that records weft's events at all. */
static const char *const switches[] = { "weft:epoch", LOCK_SWITCHES, HEAP_SWITCHES, CALL_SWITCHES };

typedef struct lttng_save_session_attr SaveAttributes;
typedef struct lttng_process_attr_tracker_handle Tracker;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SaveAttributes, lttng_save_session_attr_destroy)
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

/* What has been read of a saved session. The masks have a bit for each switch. */
struct reading {
	int enabled;
	int in_rule;
	bool in_user_space;
	bool channel_is_on;
	bool rule_is_on;
};

static int matching(const char *pattern)
{
	int mask = 0;

	for (size_t bit = 0; bit < G_N_ELEMENTS(switches); bit++)
		mask |= g_pattern_match_simple(pattern, switches[bit]) << bit;
	return mask;
}

static void on_text(GMarkupParseContext *context, const char *text, G_GNUC_UNUSED gsize size,
		    void *data, G_GNUC_UNUSED GError **error)
{
	const GSList *elements = g_markup_parse_context_get_element_stack(context);
	struct reading *reading = data;
	g_autofree char *place =
		g_strconcat(elements->next ? elements->next->data : "", "/", elements->data, NULL);

	if (g_str_equal(place, "domain/type"))
		reading->in_user_space = g_str_equal(text, "UST");
	else if (g_str_equal(place, "channel/enabled"))
		reading->channel_is_on = g_str_equal(text, "true");
	else if (g_str_equal(place, "event/enabled"))
		reading->rule_is_on = g_str_equal(text, "true");
	else if (g_str_equal(place, "event/name"))
		reading->in_rule = matching(text);
	else if (g_str_equal(place, "exclusions/exclusion"))
		reading->in_rule &= ~matching(text);
}

static void on_end(G_GNUC_UNUSED GMarkupParseContext *context, const char *element, void *data,
		   G_GNUC_UNUSED GError **error)
{
	struct reading *reading = data;

	if (g_str_equal(element, "event") && reading->in_user_space && reading->channel_is_on &&
	    reading->rule_is_on)
		reading->enabled |= reading->in_rule;
}

/* It goes by a saved copy: lttng-sessiond 2.13.9 crashes when it lists a rule with an exclusion. */
static int enabled_in_session(const char *session, const char *scratch)
{
	static const GMarkupParser parser = { .text = on_text, .end_element = on_end };
	struct reading reading = { 0 };
	g_autoptr(GMarkupParseContext) context =
		g_markup_parse_context_new(&parser, 0, &reading, NULL);
	g_autoptr(SaveAttributes) attributes = lttng_save_session_attr_create();
	g_autofree char *path = g_strdup_printf("%s/%s.lttng", scratch, session);
	g_autofree char *text = NULL;

	if (attributes && lttng_save_session_attr_set_session_name(attributes, session) == 0 &&
	    lttng_save_session_attr_set_output_url(attributes, scratch) == 0 &&
	    lttng_save_session(attributes) == 0 && g_file_get_contents(path, &text, NULL, NULL))
		g_markup_parse_context_parse(context, text, -1, NULL);
	tree_remove(scratch);
	return reading.enabled;
}

static int enabled_by_others(const Plan *plan)
{
	g_autofree struct lttng_session *sessions = NULL;
	int enabled = 0;

	for (int i = lttng_list_sessions(&sessions); i-- > 0;) {
		const char *name = sessions[i].name;

		if (sessions[i].enabled && !g_str_has_prefix(name, TOP_SESSION_PREFIX) &&
		    tracks_any(name, plan->pids))
			enabled |= enabled_in_session(name, plan->folder);
	}
	return enabled;
}

GStrv modes_disabled_events(char **pids, const char *scratch)
{
	Plan plan = { .session = "", .pids = pids, .folder = (char *)scratch };
	int enabled = daemon_ask(enabled_by_others, &plan);

	if (enabled < 0 || !(enabled & 1))
		return NULL;

	g_autoptr(GStrvBuilder) disabled = g_strv_builder_new();

	for (size_t bit = 0; bit < G_N_ELEMENTS(switches); bit++) {
		if (!(enabled >> bit & 1))
			g_strv_builder_add(disabled, switches[bit]);
	}
	return g_strv_builder_end(disabled);
}
