#include "cli/options/quantity.h"

/* As a time in nanoseconds, this is about thirty years. */
#define QUANTITY_MAX 1e18

struct unit {
	const char *names; /* Each has a space on both sides. Two spaces match a missing unit. */
	double factor;
};

static bool parse(const char *text, const struct unit *units, uint64_t *result)
{
	char *rest;
	double number = g_ascii_strtod(text, &rest);
	g_autofree char *lower = g_ascii_strdown(rest, -1);
	g_autofree char *name = g_strconcat(" ", g_strstrip(lower), " ", NULL);

	for (; rest != text && !strchr(lower, ' ') && units->names; units++) {
		double value = number * units->factor;

		if (strstr(units->names, name) && value >= 0 && value < QUANTITY_MAX) {
			*result = (uint64_t)value;
			return true;
		}
	}
	return false;
}

bool quantity_parse_time(const char *option, const char *text, uint64_t *ns, GError **error)
{
	static const struct unit units[] = {
		{ "  s ", 1e9 },     { " ms ", 1e6 },   { " us µs ", 1e3 }, { " ns ", 1 },
		{ " m min ", 60e9 }, { " h ", 3600e9 }, { NULL, 0 },
	};

	return !text || parse(text, units, ns) ||
	       fail_as(error, ERROR_USAGE, "%s takes a time such as 1.5s or 200ms, not '%s'",
		       option, text);
}

bool quantity_parse_size(const char *option, const char *text, uint64_t *bytes, GError **error)
{
	static const struct unit units[] = {
		{ "  b ", 1 },
		{ " k kb kib ", 0x1p10 },
		{ " m mb mib ", 0x1p20 },
		{ " g gb gib ", 0x1p30 },
		{ " t tb tib ", 0x1p40 },
		{ NULL, 0 },
	};

	return !text || parse(text, units, bytes) ||
	       fail_as(error, ERROR_USAGE, "%s takes a size such as 512k or 2MiB, not '%s'", option,
		       text);
}
