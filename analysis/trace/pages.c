#include "analysis/trace/pages.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static void release_mapping(const char *line, const GPtrArray *traces)
{
	const char *path = strchr(line, '/');
	g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
	char *start;
	char *end;

	if (folder &&
	    g_ptr_array_find_with_equal_func((GPtrArray *)traces, folder, g_str_equal, NULL) &&
	    sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2)
		madvise(start, end - start, MADV_DONTNEED);
}

void pages_release(const GPtrArray *traces)
{
	g_autofree char *text = NULL;
	char *rest;

	if (!g_file_get_contents("/proc/self/maps", &text, NULL, NULL))
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		release_mapping(line, traces);
}
