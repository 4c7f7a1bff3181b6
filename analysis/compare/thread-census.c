#include "analysis/compare/thread-census.h"

#include "analysis/trace/trace.h"

#define NAMES_SHOWN 8

struct census {
	const Selection *selection;
	bool found;
	GPtrArray *names; /* The first few. */
};

static bool on_event(void *data, const Event *event, GError **error)
{
	struct census *census = data;
	const Selection *selection = census->selection;

	(void)error;
	if (event->name != g_quark_from_static_string("weft:thread") ||
	    (selection->host && !g_str_equal(event->host, selection->host)) ||
	    (selection->pid && (int)event_number(event, "pid") != selection->pid))
		return true;

	int tid = (int)event_number(event, "tid");
	g_autofree char *id = g_strdup_printf("%d", tid);
	const char *name = g_intern_string(event_string(event, "name"));

	census->found |= g_str_equal(id, selection->thread) || g_str_equal(name, selection->thread);
	if (*name && census->names->len < NAMES_SHOWN &&
	    !g_ptr_array_find(census->names, name, NULL))
		g_ptr_array_add(census->names, (char *)name);
	return true;
}

/* The profile has taken note of these. */
static void on_discarded(void *data G_GNUC_UNUSED, uint64_t count G_GNUC_UNUSED)
{
}

static void on_damaged(void *data G_GNUC_UNUSED, const char *reason G_GNUC_UNUSED)
{
}

char *thread_census_doubt(const char *const *folders, const Selection *selection)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GError) error = NULL;
	struct census census = { selection, .names = names };

	trace_read(folders, &(TraceSink){ on_event, on_discarded, on_damaged, &census }, &error);
	if (census.found)
		return NULL;
	g_ptr_array_add(names, NULL);

	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);

	return g_strdup_printf(
		"the trace has no thread '%s'%s%s%s: either the name is wrong, or the thread recorded "
		"nothing, which --under with its function can show",
		selection->thread, *list ? " (it has " : "", list, *list ? ")" : "");
}
