#include "analysis/subjects/spans/span-rule.h"

#include "analysis/trace/event.h"

/* Returns the rule's words without the spaces around them, or NULL if any is missing. */
static GStrv split_rule(const char *text)
{
	const char *equals = strchr(text, '=');

	if (!equals || memchr(text, ',', equals - text))
		return NULL;

	g_autofree char *list = g_strdup(text);

	list[equals - text] = ',';

	g_auto(GStrv) words = g_strsplit(list, ",", -1);
	unsigned count = g_strv_length(words);

	for (unsigned i = 0; i < count; i++) {
		if (!*g_strstrip(words[i]))
			return NULL;
	}
	return count == 3 || count == 4 ? g_steal_pointer(&words) : NULL;
}

static bool check_event(const char *name, GError **error)
{
	if (strchr(name, '*'))
		return fail_as(error, ERROR_USAGE,
			       "--span takes the whole name of an event, not the pattern '%s'",
			       name);
	return event_is_from_application(name) ||
	       fail_as(error, ERROR_USAGE, "--span takes the application's own events, not %s",
		       name);
}

SpanRule *span_rule_parse(const char *text, GError **error)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_auto(GStrv) words = split_rule(valid);

	if (!words) {
		g_set_error(error, WEFT_ERROR, ERROR_USAGE,
			    "--span takes NAME=BEGIN,END or NAME=BEGIN,END,FIELD, as in "
			    "--span=request=shop:begin,shop:end, not '%s'",
			    valid);
		return NULL;
	}
	if (!check_event(words[1], error) || !check_event(words[2], error))
		return NULL;

	SpanRule rule = { g_strdup(words[0]), g_strdup(words[1]), g_strdup(words[2]),
			  g_strdup(words[3]) };

	return g_memdup2(&rule, sizeof rule);
}

void span_rule_free(SpanRule *rule)
{
	g_free(rule->name);
	g_free(rule->begin);
	g_free(rule->end);
	g_free(rule->field);
	g_free(rule);
}

bool span_rules_define(const char *const *texts, const char *name)
{
	for (; name && texts && *texts; texts++) {
		g_autoptr(SpanRule) rule = span_rule_parse(*texts, NULL);

		if (rule && g_str_equal(rule->name, name))
			return true;
	}
	return false;
}
