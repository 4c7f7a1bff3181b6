#include "analysis/trace/folder.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

FolderWalk *folder_walk(const char *path)
{
	return fts_open((char *[]){ (char *)path, NULL },
			FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
}

static bool has_folder(const GPtrArray *folders, const char *path)
{
	struct stat wanted, other;

	for (unsigned i = 0; stat(path, &wanted) == 0 && i < folders->len; i++) {
		if (stat(folders->pdata[i], &other) == 0 && other.st_dev == wanted.st_dev &&
		    other.st_ino == wanted.st_ino)
			return true;
	}
	return false;
}

void folder_find_traces(const char *path, GPtrArray *found)
{
	g_autoptr(FolderWalk) tree = folder_walk(path);
	bool is_first = found->len == 0;
	/* Keep a /proc/self/fd path, since we may lack permission to walk the real one. */
	bool is_pinned = g_str_has_prefix(path, "/proc/");

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_F || strcmp(entry->fts_name, "metadata") != 0)
			continue;

		g_autofree char *folder = g_path_get_dirname(entry->fts_path);
		g_autofree char *absolute = is_pinned ? g_strdup(folder) : realpath(folder, NULL);

		if (absolute && (is_first || !has_folder(found, absolute)))
			g_ptr_array_add(found, g_steal_pointer(&absolute));
	}
}

uint64_t folder_size(const char *path)
{
	g_autoptr(FolderWalk) tree = folder_walk(path);
	uint64_t size = 0;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F)
			size += entry->fts_statp->st_size;
	}
	return size;
}

char *folder_format_size(uint64_t bytes)
{
	/* GLib joins the number and its unit with a no-break space, which grep does not match. */
	g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
	g_auto(GStrv) words = g_strsplit(size, "\u00a0", -1);

	return g_strjoinv(" ", words);
}
