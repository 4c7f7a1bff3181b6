#include "analysis/writer/format.h"

#include <string.h>

#include "analysis/trace/folder.h"

#define PERCENT_MAX 999

char *format_duration(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;

	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	return g_strdup_printf("%.*f %s", decimals, value, units[unit]);
}

static char *group_digits(uint64_t count)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%" G_GUINT64_FORMAT, count);
	for (gssize at = (gssize)text->len - 3; at > 0; at -= 3)
		g_string_insert_c(text, at, ',');
	return g_string_free(text, false);
}

char *format_amount(uint64_t value, Unit unit)
{
	if (unit == UNIT_BYTES)
		return folder_format_size(value);
	return unit == UNIT_NS ? format_duration(value) : group_digits(value);
}

char *format_figure(uint64_t value, Unit unit, bool is_estimate)
{
	g_autofree char *amount = format_amount(value, unit);

	return g_strconcat(is_estimate ? TEXT_ESTIMATE : "", amount, NULL);
}

char *format_figure_within(uint64_t value, Unit unit, bool is_estimate, size_t width)
{
	g_autofree char *figure = format_figure(value, unit, is_estimate);
	double number = unit == UNIT_NS ? (double)value / 1e9 : (double)value;
	const char *prefix = " kMGTPE";

	if (strlen(figure) <= width)
		return g_steal_pointer(&figure);
	if (unit == UNIT_BYTES) {
		/* "~1023 bytes" and "~1023.9 MiB" are only one character too long. */
		g_auto(GStrv) words = g_strsplit(figure, " ", -1);

		return g_strjoinv("", words);
	}
	for (; number >= 999.5; prefix++)
		number /= 1000;
	return g_strdup_printf("%s%.3g%c%s", is_estimate ? TEXT_ESTIMATE : "", number, *prefix,
			       unit == UNIT_NS ? " s" : "");
}

char *format_margin(uint64_t value, uint64_t margin, Unit unit)
{
	double percent = ceil(100.0 * (double)margin / (double)MAX(value, 1));
	g_autofree char *amount = format_amount(margin, unit);

	if (!value || percent > PERCENT_MAX)
		return g_strconcat("+-", amount, NULL);
	return g_strdup_printf("+-%.0f%%", percent);
}

char *format_estimate(uint64_t value, uint64_t margin, Unit unit)
{
	g_autofree char *figure = format_figure(value, unit, margin);
	g_autofree char *text = margin ? format_margin(value, margin, unit) : NULL;

	return g_strjoin(" ", figure, text, NULL);
}

char *format_percent(uint64_t part, uint64_t whole)
{
	return g_strdup_printf("%.0f%%", whole ? 100.0 * (double)part / (double)whole : 0);
}

void format_threads(const ThreadSet *set, GString *text)
{
	if (set->count > 1) {
		g_string_append_printf(text, "%s%u threads", set->overflowed ? "over " : "",
				       set->count);
	} else if (set->count == 1) {
		g_autofree char *name = g_utf8_make_valid(set->threads[0].name, -1);

		g_string_append_printf(text, "thread %d%s%s", set->threads[0].tid, *name ? " " : "",
				       name);
	}
}
