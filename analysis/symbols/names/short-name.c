#include "analysis/symbols/names/short-name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* A name of up to this length is left alone. */
#define SHORT_LENGTH 60

#define SHORT_ARGUMENTS_LENGTH 24
#define NAME_LENGTH_MAX 100

static bool follows_operator(const char *name, const char *at)
{
	while (at > name && strchr("<>=-", at[-1]))
		at--;
	return at - name >= (ptrdiff_t)strlen("operator") &&
	       g_str_has_prefix(at - strlen("operator"), "operator");
}

/*
 * Not every '<' opens template arguments. Rust's "<T as Trait>::f" and "<impl T>" have the type's
 * name between the brackets, and operator< opens nothing.
 */
static bool opens_arguments(const char *name, const char *at)
{
	return *at == '<' && at > name && at[-1] != '<' && !follows_operator(name, at) &&
	       !g_str_has_prefix(at, "<impl ");
}

/* Returns what follows the bracket that closes the one at @open, or the end of the name. */
static const char *skip_arguments(const char *open)
{
	unsigned depth = 0;
	const char *at = open;

	do
		depth += (*at == '<') - (*at == '>' && at[-1] != '-');
	while (*++at && depth > 0);
	return at;
}

static char *without_arguments_over(const char *name, ptrdiff_t limit)
{
	GString *text = g_string_new(NULL);

	for (const char *at = name, *end; *at; at = end) {
		end = opens_arguments(name, at) ? skip_arguments(at) : at + 1;
		if (end - at > limit)
			g_string_append(text, "<...>");
		else
			g_string_append_len(text, at, end - at);
	}
	return g_string_free(text, false);
}

char *short_name(const char *name)
{
	if (strlen(name) <= SHORT_LENGTH)
		return g_strdup(name);

	g_autofree char *shorter = without_arguments_over(name, SHORT_ARGUMENTS_LENGTH);

	if (strlen(shorter) > SHORT_LENGTH) {
		g_free(shorter);
		shorter = without_arguments_over(name, strlen("<...>"));
	}

	long length = g_utf8_strlen(shorter, -1);

	if (length <= NAME_LENGTH_MAX)
		return g_steal_pointer(&shorter);

	g_autofree char *start = g_utf8_substring(shorter, 0, NAME_LENGTH_MAX / 3);
	g_autofree char *end = g_utf8_substring(shorter, length - NAME_LENGTH_MAX / 2, length);

	return g_strconcat(start, "...", end, NULL);
}
