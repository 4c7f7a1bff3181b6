#include "analysis/symbols/names/suggestions.h"

#include "analysis/symbols/names/name.h"
#include "analysis/symbols/names/short-name.h"

#include <string.h>

#define LISTED_MAX 3
#define LENGTH_MAX 128

struct Suggestions {
	char *typed;       /* Without scopes, template arguments or parameters. */
	unsigned distance; /* The edit distance of @names, or the limit while there are none. */
	GPtrArray *names;
};

Suggestions *suggestions_new(const char *typed)
{
	Suggestions *suggestions = g_new(Suggestions, 1);
	g_autofree char *plain = g_strndup(typed, strcspn(typed, "("));

	suggestions->typed = name_bare(plain);
	suggestions->distance = 1 + strlen(suggestions->typed) / 5;
	suggestions->names = g_ptr_array_new_with_free_func(g_free);
	return suggestions;
}

void suggestions_free(Suggestions *suggestions)
{
	g_ptr_array_unref(suggestions->names);
	g_free(suggestions->typed);
	g_free(suggestions);
}

/*
 * Counts the insertions, deletions, replacements and swaps of neighbours that turn @a into @b. A
 * change of case costs nothing.
 */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned rows[3][LENGTH_MAX + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		unsigned *row = rows[i % 3];
		const unsigned *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				row[j] = i + j;
				continue;
			}

			unsigned replaced = above[j - 1] + (g_ascii_tolower(a[i - 1]) !=
							    g_ascii_tolower(b[j - 1]));

			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, replaced);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestions_consider(Suggestions *suggestions, const char *function)
{
	g_autofree char *bare = name_bare(function);
	size_t length = strlen(bare), typed_length = strlen(suggestions->typed);

	if (MAX(length, typed_length) > LENGTH_MAX ||
	    MAX(length, typed_length) - MIN(length, typed_length) > suggestions->distance)
		return;

	unsigned distance = edit_distance(suggestions->typed, typed_length, bare, length);
	g_autofree char *name = short_name(function);

	if (distance > suggestions->distance)
		return;
	if (distance < suggestions->distance)
		g_ptr_array_set_size(suggestions->names, 0);
	suggestions->distance = distance;
	if (suggestions->names->len < LISTED_MAX &&
	    !g_ptr_array_find_with_equal_func(suggestions->names, name, g_str_equal, NULL))
		g_ptr_array_add(suggestions->names, g_steal_pointer(&name));
}

const GPtrArray *suggestions_names(const Suggestions *suggestions)
{
	return suggestions->names;
}

char *suggestions_format(Suggestions *suggestions)
{
	GString *text = g_string_new(NULL);
	unsigned count = suggestions->names->len;

	for (unsigned i = 0; i < count; i++) {
		g_string_append(text, i == 0 ? "" : i + 1 < count ? ", " : " or ");
		g_string_append(text, suggestions->names->pdata[i]);
	}
	return g_string_free(text, count == 0);
}
