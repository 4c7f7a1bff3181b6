#include "analysis/symbols/names/suggestions.h"

#include "analysis/symbols/names/name.h"
#include "analysis/symbols/names/short-name.h"

#include <string.h>

#define LISTED_MAX 3
#define LENGTH_MAX 128

struct Suggestions {
	char *typed;       /* Its last part. */
	unsigned distance; /* Of those in @names, or else the most that would do. */
	GPtrArray *names;
};

Suggestions *suggestions_new(const char *typed)
{
	Suggestions *near = g_new(Suggestions, 1);
	g_autofree char *plain = g_strndup(typed, strcspn(typed, "("));

	near->typed = name_bare(plain);
	near->distance = 1 + strlen(near->typed) / 5;
	near->names = g_ptr_array_new_with_free_func(g_free);
	return near;
}

void suggestions_free(Suggestions *near)
{
	g_ptr_array_unref(near->names);
	g_free(near->typed);
	g_free(near);
}

/* Counts the letters to insert, delete, replace or swap with their neighbour. Case is ignored. */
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

void suggestions_consider(Suggestions *near, const char *function)
{
	g_autofree char *bare = name_bare(function);
	size_t length = strlen(bare), typed_length = strlen(near->typed);

	if (MAX(length, typed_length) > LENGTH_MAX ||
	    MAX(length, typed_length) - MIN(length, typed_length) > near->distance)
		return;

	unsigned distance = edit_distance(near->typed, typed_length, bare, length);
	g_autofree char *name = short_name(function);

	if (distance > near->distance)
		return;
	if (distance < near->distance)
		g_ptr_array_set_size(near->names, 0);
	near->distance = distance;
	if (near->names->len < LISTED_MAX &&
	    !g_ptr_array_find_with_equal_func(near->names, name, g_str_equal, NULL))
		g_ptr_array_add(near->names, g_steal_pointer(&name));
}

char *suggestions_format(Suggestions *near)
{
	GString *text = g_string_new(NULL);
	unsigned count = near->names->len;

	for (unsigned i = 0; i < count; i++) {
		g_string_append(text, i == 0 ? "" : i + 1 < count ? ", " : " or ");
		g_string_append(text, near->names->pdata[i]);
	}
	return g_string_free(text, count == 0);
}
