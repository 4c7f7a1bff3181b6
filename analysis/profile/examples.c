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

char *examples_take(Examples *examples)
{
	g_autoptr(GPtrArray) names = g_steal_pointer(&examples->names);
	uint64_t count = examples->count;

	examples->count = 0;
	if (!names)
		return NULL;
	g_ptr_array_add(names, NULL);

	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);

	if (count > EXAMPLES_MAX)
		return g_strdup_printf("%s and %" PRIu64 " more", list, count - EXAMPLES_MAX);
	return g_steal_pointer(&list);
}
