#include "cli/top/modes.h"

#include <lttng/lttng.h>

#include "cli/record/targets.h"
#include "os/file-tree.h"
#include "session/daemon.h"

/* The events that select modes. The first only shows that a session records weft's events. */
static const char *const switches[] = { "weft:epoch", LOCK_MODE_EVENTS, HEAP_MODE_EVENTS,
					CALL_MODE_EVENTS };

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

/* The state of parsing a saved session's XML. The masks have one bit for each of switches[]. */
struct parse_state {
	int enabled;
	int rule_mask;
	bool in_user_space;
	bool channel_is_on;
	bool rule_is_on;
};

static int switches_matching(const char *pattern)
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
	struct parse_state *state = data;
	g_autofree char *element_path =
		g_strconcat(elements->next ? elements->next->data : "", "/", elements->data, NULL);

	if (g_str_equal(element_path, "domain/type"))
		state->in_user_space = g_str_equal(text, "UST");
	else if (g_str_equal(element_path, "channel/enabled"))
		state->channel_is_on = g_str_equal(text, "true");
	else if (g_str_equal(element_path, "event/enabled"))
		state->rule_is_on = g_str_equal(text, "true");
	else if (g_str_equal(element_path, "event/name"))
		state->rule_mask = switches_matching(text);
	else if (g_str_equal(element_path, "exclusions/exclusion"))
		state->rule_mask &= ~switches_matching(text);
}

static void on_end_element(G_GNUC_UNUSED GMarkupParseContext *context, const char *element,
			   void *data, G_GNUC_UNUSED GError **error)
{
	struct parse_state *state = data;

	if (g_str_equal(element, "event") && state->in_user_space && state->channel_is_on &&
	    state->rule_is_on)
		state->enabled |= state->rule_mask;
}

/*
 * Saves the session to a file and parses that, because lttng-sessiond 2.13.9 crashes when it is
 * asked to list a rule with an exclusion.
 */
static int enabled_in_session(const char *session, const char *scratch)
{
	static const GMarkupParser parser = { .text = on_text, .end_element = on_end_element };
	struct parse_state state = { 0 };
	g_autoptr(GMarkupParseContext) context =
		g_markup_parse_context_new(&parser, 0, &state, NULL);
	g_autoptr(SaveAttributes) attributes = lttng_save_session_attr_create();
	g_autofree char *path = g_strdup_printf("%s/%s.lttng", scratch, session);
	g_autofree char *text = NULL;

	if (attributes && lttng_save_session_attr_set_session_name(attributes, session) == 0 &&
	    lttng_save_session_attr_set_output_url(attributes, scratch) == 0 &&
	    lttng_save_session(attributes) == 0 && g_file_get_contents(path, &text, NULL, NULL))
		g_markup_parse_context_parse(context, text, -1, NULL);
	file_tree_remove(scratch);
	return state.enabled;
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
	int enabled = daemon_call(enabled_by_others, &plan);

	if (enabled < 0 || !(enabled & 1))
		return NULL;

	g_autoptr(GStrvBuilder) disabled = g_strv_builder_new();

	for (size_t bit = 0; bit < G_N_ELEMENTS(switches); bit++) {
		if (!(enabled >> bit & 1))
			g_strv_builder_add(disabled, switches[bit]);
	}
	return g_strv_builder_end(disabled);
}
