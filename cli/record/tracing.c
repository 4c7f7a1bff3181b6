#include "cli/record/tracing.h"

#include "cli/options/options.h"
#include "cli/options/quantity.h"
#include "session/planner.h"
#include "weft/allocator.h"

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
			error, "%s patches machine code, and can do that only on x86-64%s", flag,
			g_str_has_suffix(flag, "-fn")
				? ""
				: "; here, build the program with -finstrument-functions");
	if (!g_utf8_validate(pattern, -1, NULL))
		return fail_usage(error, "%s takes a name in UTF-8", flag);
	if (!pattern[0] || pattern[0] == '@' || g_str_has_suffix(pattern, "@"))
		return fail_usage(
			error, "%s takes FUNCTION or FUNCTION@FILE, as in 'xml*@libxml2', not '%s'",
			flag, text);
	g_strv_builder_add(options, option);
	return true;
}

/* The planner, which finds the functions, is built only where it can also patch them. */
static bool add_filter(GStrvBuilder *options, const char *flag, const char *text, GError **error)
{
	g_autofree char *pattern = g_strstrip(g_strdup(text));
	g_autofree char *option = g_strconcat(flag, "=", pattern, NULL);

	if (!CAN_PATCH)
		return fail_usage(
			error,
			"'weft record' takes %s only on x86-64; here, give it to 'weft report'",
			flag);
	if (!g_utf8_validate(pattern, -1, NULL))
		return fail_usage(error, "%s takes a name in UTF-8", flag);
	if (!pattern[0])
		return fail_usage(error, "%s takes a function's name, as in 'parse*'", flag);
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

/* Reads "argN" from the start of *@text. Returns N, or 0 if it is not there. */
static unsigned take_argument(const char **text)
{
	const char *digit = g_str_has_prefix(*text, "arg") ? *text + strlen("arg") : "";

	if (*digit < '1' || *digit > '0' + ALLOCATOR_ARGUMENTS)
		return 0;
	*text = digit + 1;
	return *digit - '0';
}

/* The result's @data is 0 if @text makes no sense. */
static union allocator_function parse_arguments(const char *text, bool frees)
{
	union allocator_function function = { .data = 0 };
	unsigned first = take_argument(&text);
	uint64_t size = 0;

	if (frees) {
		function.freed_argument = first;
	} else if (first) {
		const char *factor = *text == '*' ? text + 1 : "";

		function.size_argument = first;
		function.count_argument = take_argument(&factor);
		text = function.count_argument ? factor : text;
	} else if (quantity_parse_size("", text, &size, NULL) &&
		   size < 1 << ALLOCATOR_FIXED_SIZE_BITS) {
		function.fixed_size = size;
		text = "";
	}
	return *text ? (union allocator_function){ .data = 0 } : function;
}

static bool add_allocator(GStrvBuilder *options, const char *text, bool frees, GError **error)
{
	const char *flag = frees ? "--free-fn" : "--alloc-fn";
	const char *colon = strrchr(text, ':');
	g_autofree char *arguments = g_strstrip(g_strdup(colon ? colon + 1 : ""));
	union allocator_function function = parse_arguments(arguments, frees);

	if (!function.data)
		return fail_usage(
			error, "%s takes %s, not '%s'", flag,
			frees ? "FUNCTION:BLOCK, where BLOCK is arg1 to arg6, as in pool_free:arg2"
			      : "FUNCTION:SIZE, where SIZE is arg1 to arg6, a product like arg1*arg2, or a fixed size under 2 MiB, as in pool_alloc:arg2",
			text);

	g_autofree char *prefix = g_strdup_printf(PLANNER_ALLOCATOR "%u:", function.data);
	g_autofree char *pattern = g_strndup(text, colon - text);

	return add(options, flag, prefix, pattern, error);
}

bool tracing_plan(Plan *plan, const struct settings *settings, GError **error)
{
	const struct tracing_options *given = &tracing_options;
	g_autoptr(GStrvBuilder) options = g_strv_builder_new();
	bool is_valid = true;

	if (given->untraced && !given->traced)
		return fail_usage(error, "--no-trace needs --trace");
	if (given->freeing && !given->allocating)
		return fail_usage(error, "--free-fn needs --alloc-fn");
	if (given->allocating && settings->heap == HEAP_OFF)
		return fail_usage(error, "--alloc-fn records nothing with --heap=off");
	if (given->watched && !plan->flight_bytes)
		return fail_usage(error, "--snapshot-on-call needs --flight-recorder");
	if (given->watched && g_strv_length(given->watched) > PLANNER_WATCHES_MAX)
		return fail_usage(error, "--snapshot-on-call can be given at most %d times",
				  PLANNER_WATCHES_MAX);
	for (char **text = given->traced; is_valid && text && *text; text++)
		is_valid = add(options, "--trace", PLANNER_TRACE, *text, error);
	for (char **text = given->untraced; is_valid && text && *text; text++)
		is_valid = add(options, "--no-trace", PLANNER_NO_TRACE, *text, error);
	for (char **text = given->included; is_valid && text && *text; text++)
		is_valid = add_filter(options, "--include", *text, error);
	for (char **text = given->excluded; is_valid && text && *text; text++)
		is_valid = add_filter(options, "--exclude", *text, error);
	for (char **text = given->watched; is_valid && text && *text; text++)
		is_valid = add_watch(options, *text, error);
	for (char **text = given->allocating; is_valid && text && *text; text++)
		is_valid = add_allocator(options, *text, false, error);
	for (char **text = given->freeing; is_valid && text && *text; text++)
		is_valid = add_allocator(options, *text, true, error);
	if (settings->heap == HEAP_OFF)
		g_strv_builder_add(options, PLANNER_NO_HEAP);
	plan->planner_options = g_strv_builder_end(options);
	return is_valid;
}
