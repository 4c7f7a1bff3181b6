#include "cli/record/tracing.h"

#include "cli/options/options.h"
#include "cli/options/quantity.h"
#include "session/planner.h"

#ifdef __x86_64__
#define CAN_PATCH true
#else
#define CAN_PATCH false
#endif

struct tracing_options tracing_options;

static bool add(GStrvBuilder *options, const char *flag, const char *prefix, const char *text,
		GError **error)
{
	g_autofree char *pattern = g_strstrip(g_strdup(text));
	g_autofree char *option = g_strconcat(prefix, pattern, NULL);

	if (!CAN_PATCH)
		return fail_usage(
			error,
			"%s patches machine code, and can do that only on x86-64; here, build the program with -finstrument-functions",
			flag);
	if (!g_utf8_validate(pattern, -1, NULL))
		return fail_usage(error, "%s takes a name in UTF-8", flag);
	if (!pattern[0] || pattern[0] == '@' || g_str_has_suffix(pattern, "@"))
		return fail_usage(
			error, "%s takes FUNCTION or FUNCTION@FILE, as in 'xml*@libxml2', not '%s'",
			flag, text);
	g_strv_builder_add(options, option);
	return true;
}

static bool add_watch(GStrvBuilder *options, const char *text, GError **error)
{
	const char *flag = "--snapshot-on-call";
	const char *colon = strrchr(text, ':');
	uint64_t limit_ns = 0;

	/* A C++ name has colons too, but always two together. */
	if (!colon || colon == text || colon[-1] == ':')
		return fail_usage(error,
				  "%s takes FUNCTION:TIME, as in handle_request:50ms, not '%s'",
				  flag, text);
	if (!quantity_parse_time(flag, colon + 1, &limit_ns, error))
		return false;
	if (!limit_ns)
		return fail_usage(error, "%s needs a time of more than 0", flag);

	g_autofree char *prefix = g_strdup_printf(PLANNER_WATCH "%" G_GUINT64_FORMAT ":", limit_ns);
	g_autofree char *pattern = g_strndup(text, colon - text);

	return add(options, flag, prefix, pattern, error);
}

bool tracing_plan(Plan *plan, GError **error)
{
	const struct tracing_options *given = &tracing_options;
	g_autoptr(GStrvBuilder) options = g_strv_builder_new();
	bool is_valid = true;

	if (given->excluded && !given->traced)
		return fail_usage(error, "--no-trace needs --trace");
	if (given->watched && !plan->flight_bytes)
		return fail_usage(error, "--snapshot-on-call needs --flight-recorder");
	if (given->watched && g_strv_length(given->watched) > PLANNER_WATCHES_MAX)
		return fail_usage(error, "--snapshot-on-call can be given at most %d times",
				  PLANNER_WATCHES_MAX);
	for (char **text = given->traced; is_valid && text && *text; text++)
		is_valid = add(options, "--trace", PLANNER_TRACE, *text, error);
	for (char **text = given->excluded; is_valid && text && *text; text++)
		is_valid = add(options, "--no-trace", PLANNER_NO_TRACE, *text, error);
	for (char **text = given->watched; is_valid && text && *text; text++)
		is_valid = add_watch(options, *text, error);
	plan->planner_options = g_strv_builder_end(options);
	return is_valid;
}
