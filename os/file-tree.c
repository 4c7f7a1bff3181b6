#include "os/file-tree.h"

#include <errno.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>

#define OPEN_FOLDERS_MAX 16

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
			int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
	return remove(path);
}

bool file_tree_remove(const char *path)
{
	return nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ||
	       errno == ENOENT;
}

static int make_readable(const char *path, const struct stat *status G_GNUC_UNUSED, int type,
			 struct FTW *place G_GNUC_UNUSED)
{
	return type == FTW_SL ? 0 : chmod(path, type == FTW_D ? 0755 : 0644);
}

bool file_tree_make_readable(const char *path)
{
	return nftw(path, make_readable, OPEN_FOLDERS_MAX, FTW_PHYS | FTW_MOUNT) == 0;
}
