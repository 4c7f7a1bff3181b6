#include "cli/record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* babeltrace2 passes over hidden files. */
#define MARKER ".weft-recording"

#define OPEN_FOLDERS_MAX 16

struct Output {
	char *path;
	char *old_path;
	int marker;
	bool created;
	bool rotated;
};

enum contents {
	CONTENTS_ABSENT,
	CONTENTS_EMPTY,
	CONTENTS_TRACE,
	CONTENTS_FOREIGN
};

static enum contents inspect(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	struct stat status;
	bool marked = false;
	bool empty = true;

	if (lstat(path, &status) != 0)
		return CONTENTS_ABSENT;
	if (!folder || !S_ISDIR(status.st_mode))
		return CONTENTS_FOREIGN;
	for (const char *name; (name = g_dir_read_name(folder)); empty = false) {
		if (g_str_equal(name, MARKER))
			marked = true;
		else if (!g_str_equal(name, "ust") && !g_str_equal(name, "archives"))
			return CONTENTS_FOREIGN;
	}
	if (empty)
		return CONTENTS_EMPTY;
	return marked ? CONTENTS_TRACE : CONTENTS_FOREIGN;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

static bool remove_tree(const char *path)
{
	return nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0;
}

/* Returns the descriptor that holds the lock, or -1. */
static int lock_marker(const char *folder, int flags, GError **error)
{
	g_autofree char *path = g_build_filename(folder, MARKER, NULL);
	int marker = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);

	if (marker >= 0 && flock(marker, LOCK_EX | LOCK_NB) == 0)
		return marker;
	if (errno == EWOULDBLOCK || errno == EEXIST)
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "another recording is writing to %s; choose another folder with -o",
			    folder);
	else
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "cannot write to %s: %s; choose another folder with -o", folder,
			    g_strerror(errno));
	if (marker >= 0)
		close(marker);
	return -1;
}

static bool refuse_foreign(const char *path, GError **error)
{
	return fail(error,
		    "%s is in the way, and is not just a trace that weft recorded; "
		    "move it, or choose another folder with -o",
		    path);
}

static bool rotate(Output *output, GError **error)
{
	enum contents old = inspect(output->old_path);

	if (old != CONTENTS_ABSENT && old != CONTENTS_TRACE)
		return refuse_foreign(output->old_path, error);

	int marker = lock_marker(output->path, 0, error);

	if (marker < 0)
		return false;
	output->rotated = (old == CONTENTS_ABSENT || remove_tree(output->old_path)) &&
			  rename(output->path, output->old_path) == 0;
	if (!output->rotated)
		g_set_error(error, WEFT_ERROR, ERROR_FAILED, "cannot move the last trace to %s: %s",
			    output->old_path, g_strerror(errno));
	close(marker);
	return output->rotated;
}

/* Resolves links and "..", also for a folder that does not exist yet. */
static char *resolve(const char *name, GError **error)
{
	g_autofree char *whole = realpath(name, NULL);

	if (whole)
		return g_steal_pointer(&whole);

	g_autofree char *base = g_path_get_basename(name);
	g_autofree char *absolute = g_canonicalize_filename(name, NULL);
	g_autofree char *parent = g_path_get_dirname(absolute);
	g_autofree char *resolved =
		g_mkdir_with_parents(parent, 0777) == 0 ? realpath(parent, NULL) : NULL;

	if (resolved)
		return g_build_filename(resolved, base, NULL);
	g_set_error(error, WEFT_ERROR, ERROR_FAILED,
		    "cannot create %s: %s; choose another folder with -o", name, g_strerror(errno));
	return NULL;
}

Output *output_create(const char *name, GError **error)
{
	g_autoptr(Output) output = g_new0(Output, 1);

	output->marker = -1;
	output->path = resolve(name, error);
	if (!output->path)
		return NULL;
	output->old_path = g_strconcat(output->path, ".old", NULL);

	enum contents contents = inspect(output->path);

	if (contents == CONTENTS_FOREIGN) {
		refuse_foreign(output->path, error);
		return NULL;
	}
	if (contents == CONTENTS_TRACE && !rotate(output, error))
		return NULL;
	output->created = contents != CONTENTS_EMPTY;
	if (output->created && mkdir(output->path, 0700) != 0) {
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "cannot create %s: %s; choose another folder with -o", output->path,
			    g_strerror(errno));
		return NULL;
	}
	output->marker = lock_marker(output->path, O_CREAT | O_EXCL, error);
	return output->marker < 0 ? NULL : g_steal_pointer(&output);
}

void output_abandon(Output *output)
{
	g_autofree char *streams = g_build_filename(output->path, "ust", NULL);
	g_autofree char *marker = g_build_filename(output->path, MARKER, NULL);

	remove_tree(streams);
	unlink(marker);
	if (output->created && rmdir(output->path) == 0 && output->rotated)
		rename(output->old_path, output->path);
}

void output_free(Output *output)
{
	if (output->marker >= 0)
		close(output->marker);
	g_free(output->path);
	g_free(output->old_path);
	g_free(output);
}

const char *output_path(const Output *output)
{
	return output->path;
}
