#include "analysis/profile/examples.h"

#include <inttypes.h>
#include <stdbool.h>

#define EXAMPLES_MAX 8

void examples_add(Examples *examples, char *name)
{
	g_autofree char *owned = name;

	if (!examples->names)
		examples->names = g_ptr_array_new_with_free_func(g_free);
	if (g_ptr_array_find_with_equal_func(examples->names, name, g_str_equal, NULL))
		return;
	if (examples->count++ < EXAMPLES_MAX)
		g_ptr_array_add(examples->names, g_steal_pointer(&owned));
}

char *examples_list(const Examples *examples)
{
	if (!examples->names)
		return NULL;

	GString *list = g_string_new(NULL);

	for (unsigned i = 0; i < examples->names->len; i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
				       (const char *)examples->names->pdata[i]);
	return g_string_free(list, false);
}

char *examples_take(Examples *examples)
{
	g_autofree char *list = examples_list(examples);
	uint64_t count = examples->count;

	g_clear_pointer(&examples->names, g_ptr_array_unref);
	examples->count = 0;
	if (count > EXAMPLES_MAX)
		return g_strdup_printf("%s and %" PRIu64 " more", list, count - EXAMPLES_MAX);
	return g_steal_pointer(&list);
}
