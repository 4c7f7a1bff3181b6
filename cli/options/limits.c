#include "cli/options/limits.h"

#include <string.h>

#include "cli/options/input.h"
#include "cli/options/quantity.h"

/* Accepts counts as weft prints them (120,315) and as people write them (1e6 or 10k). */
static bool parse_count(const char *name, const char *text, uint64_t *count, GError **error)
{
	g_autoptr(GString) digits = g_string_new(text);
	char *rest;

	if (g_regex_match_simple("^[0-9]{1,3}(,[0-9]{3})+$", text, 0, 0))
		g_string_replace(digits, ",", "", 0);

	double number = g_ascii_strtod(digits->str, &rest);
	double factor = g_str_equal(rest, "k") ? 1e3 : g_str_equal(rest, "M") ? 1e6 : !*rest;

	if (rest == digits->str || factor == 0 || !(number >= 0 && number * factor < 1e18))
		return fail_usage(error, "%s takes a number such as 500 or 10k, not '%s'", name,
				  text);
	*count = (uint64_t)(number * factor + (factor > 1 ? 0.5 : 0));
	return true;
}

static bool parse_amount(const Metric *metric, const char *text, uint64_t *amount, GError **error)
{
	if (metric->unit == UNIT_COUNT)
		return parse_count(metric->name, text, amount, error);
	if (metric->unit == UNIT_BYTES)
		return quantity_parse_size(metric->name, text, amount, error);
	/* Require a unit. Nanoseconds copied from the JSON would otherwise be read as seconds. */
	if (*text && !g_ascii_isalpha(text[strlen(text) - 1]) && g_ascii_strtod(text, NULL) > 0)
		return fail_usage(error, "%s takes a time such as 1.5s or 200ms, not '%s'",
				  metric->name, text);
	return quantity_parse_time(metric->name, text, amount, error);
}

static bool parse_limit(const char *text, Limit *limit, GError **error)
{
	g_auto(GStrv) sides = g_strsplit(text, "=", 2);

	if (g_strv_length(sides) != 2)
		return fail_usage(error,
				  "a limit is METRIC=AMOUNT, such as peak-bytes=64MiB, not '%s'",
				  text);

	limit->metric = input_choose_metric("metric", g_strstrip(sides[0]), true, error);
	const char *amount = g_strstrip(sides[1]);
	char *rest;

	if (!limit->metric)
		return false;
	if (!strchr(amount, '%'))
		return parse_amount(limit->metric, amount, &limit->amount, error);
	if (limit->kind != LIMIT_GROWTH)
		return fail_usage(error, "a percentage needs --max-growth and --baseline");
	limit->kind = LIMIT_GROWTH_PERCENT;
	limit->percent = g_ascii_strtod(amount, &rest);
	if (rest == amount || rest[0] != '%' || (rest[1] && rest[1] != ',') ||
	    !isfinite(limit->percent) || limit->percent < 0)
		return fail_usage(
			error,
			"'%s' is no percentage of growth, such as 10%%, or 10%%,5ms with a floor",
			amount);
	return !rest[1] || parse_amount(limit->metric, g_strchug(rest + 2), &limit->amount, error);
}

bool limits_parse(GArray *limits, LimitKind kind, char **texts, GError **error)
{
	for (; texts && *texts; texts++) {
		Limit limit = { .kind = kind };

		if (!parse_limit(*texts, &limit, error))
			return false;
		g_array_append_val(limits, limit);
	}
	return true;
}
