#include "analysis/trace/mapped-pages.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Returns the folder's path as /proc/self/maps shows it, even if we may not walk that path. */
static char *find_real_path(const char *folder)
{
	int descriptor = open(folder, O_PATH | O_CLOEXEC);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", descriptor);
	char *path = g_file_read_link(link, NULL);

	if (descriptor >= 0)
		close(descriptor);
	return path ? path : g_strdup(folder);
}

static void release_mapping(const char *line, GHashTable *folders)
{
	const char *path = strchr(line, '/');
	g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
	char *start;
	char *end;

	if (folder && g_hash_table_contains(folders, folder) &&
	    sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2)
		madvise(start, end - start, MADV_DONTNEED);
}

void mapped_pages_release(const GPtrArray *traces)
{
	/* The set can be built once, because a child reads only one set of traces. */
	static GHashTable *folders;
	g_autofree char *text = NULL;
	char *rest;

	if (!folders) {
		folders = g_hash_table_new(g_str_hash, g_str_equal);
		for (unsigned i = 0; i < traces->len; i++)
			g_hash_table_add(folders, find_real_path(traces->pdata[i]));
	}
	if (!g_file_get_contents("/proc/self/maps", &text, NULL, NULL))
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		release_mapping(line, folders);
}
