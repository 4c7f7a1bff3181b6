#include "cli/record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "analysis/model/piece.h"
#include "analysis/trace/marker.h"
#include "cli/record/control.h"
#include "cli/record/tree.h"

/* In FOLDER.old: the trace that was there, until the new recording is known to have begun. */
#define REPLACED ".weft-replaced"

#define UNFINISHED "weft record is still running, or was killed"

/* A consumer that has met a full disk may leave this much of it free. */
#define FULL_DISK_SLACK (64 << 10)

/* What a recording leaves. LTTng has the two hidden folders only during a rotation. */
static const char *const parts[] = { "ust",        PIECE_CHUNKS,     PIECE_SNAPSHOTS,  PIECE_NAME,
				     CONTROL_NAME, ".tmp_old_chunk", ".tmp_new_chunk", NULL };

struct Output {
	char *path;
	char *old_path;
	char *replaced_path;
	char *command;
	int marker;
	bool created;
	bool rotated;
	bool set_aside;
};

enum contents {
	CONTENTS_ABSENT,
	CONTENTS_EMPTY,
	CONTENTS_TRACE,
	CONTENTS_FOREIGN
};

static bool has_only_pieces(const char *folder, const char *kind)
{
	g_autofree char *path = g_build_filename(folder, kind, NULL);
	g_autoptr(GDir) pieces = g_dir_open(path, 0, NULL);

	for (const char *name; pieces && (name = g_dir_read_name(pieces));) {
		if (!piece_has_name(name) && !g_str_equal(name, PIECE_DRAFT))
			return false;
	}
	return true;
}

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
		if (g_str_equal(name, MARKER_NAME))
			marked = true;
		else if (!g_strv_contains(parts, name) && !g_str_equal(name, REPLACED))
			return CONTENTS_FOREIGN;
	}
	if (!has_only_pieces(path, PIECE_SNAPSHOTS) || !has_only_pieces(path, PIECE_CHUNKS))
		return CONTENTS_FOREIGN;
	if (empty)
		return CONTENTS_EMPTY;
	return marked ? CONTENTS_TRACE : CONTENTS_FOREIGN;
}

static bool remove_parts(const char *folder)
{
	for (const char *const *part = parts; *part; part++) {
		g_autofree char *path = g_build_filename(folder, *part, NULL);

		if (!tree_remove(path))
			return false;
	}
	return true;
}

static bool refuse_unwritable(const char *path, GError **error)
{
	return fail(error, "cannot write to %s: %s; choose another folder with -o", path,
		    g_strerror(errno));
}

/* Returns the descriptor that holds the lock, or -1. */
static int lock_marker(const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, MARKER_NAME, NULL);
	int marker = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (marker >= 0 && flock(marker, LOCK_EX | LOCK_NB) == 0)
		return marker;
	if (errno == EWOULDBLOCK)
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "another recording is writing to %s; choose another folder with -o",
			    folder);
	else
		refuse_unwritable(folder, error);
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

/* The folder itself stays: it may be the user's own, or somebody's working directory. */
static bool move_trace(const char *from, const char *to)
{
	g_autofree char *marker = g_build_filename(from, MARKER_NAME, NULL);
	g_autofree char *copy = g_build_filename(to, MARKER_NAME, NULL);
	g_autofree char *text = NULL;
	size_t size;

	if (!g_file_get_contents(marker, &text, &size, NULL) ||
	    !g_file_set_contents_full(copy, text, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		return false;
	for (const char *const *part = parts; *part; part++) {
		g_autofree char *source = g_build_filename(from, *part, NULL);
		g_autofree char *target = g_build_filename(to, *part, NULL);

		if (rename(source, target) != 0 && errno != ENOENT)
			return false;
	}
	return true;
}

/* On a full disk it goes at once. */
static bool clear_old(Output *output)
{
	output->set_aside = tree_remove(output->replaced_path) &&
			    mkdir(output->replaced_path, 0700) == 0 &&
			    move_trace(output->old_path, output->replaced_path);
	return output->set_aside || remove_parts(output->old_path);
}

static bool rotate(Output *output, GError **error)
{
	enum contents old = inspect(output->old_path);

	if (old != CONTENTS_ABSENT && old != CONTENTS_TRACE)
		return refuse_foreign(output->old_path, error);

	/* It may be the folder that somebody is recording to. */
	int marker = old == CONTENTS_TRACE ? lock_marker(output->old_path, error) : -1;

	if (old == CONTENTS_TRACE && marker < 0)
		return false;
	output->rotated =
		(old == CONTENTS_TRACE ? clear_old(output) : mkdir(output->old_path, 0700) == 0) &&
		move_trace(output->path, output->old_path);
	if (!output->rotated)
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "cannot move the last trace to %s: %s; remove it, or choose another "
			    "folder with -o",
			    output->old_path, g_strerror(errno));
	if (marker >= 0)
		close(marker);
	return output->rotated;
}

/* Makes the folder if there is none. Returns its path, without links or "..". */
static char *make_folder(const char *name, bool *created)
{
	*created = !g_file_test(name, G_FILE_TEST_EXISTS);
	if (*created && g_mkdir_with_parents(name, 0777) != 0)
		return NULL;
	return !*created || chmod(name, 0700) == 0 ? realpath(name, NULL) : NULL;
}

/* LTTng would open its part to the group, and the folder around it may be open to everyone. */
static bool begin_trace(const Output *output, const Plan *plan)
{
	const char *kind = plan->flight_bytes ? PIECE_SNAPSHOTS : parts[0];
	g_autofree char *streams = g_build_filename(output->path, kind, NULL);
	g_autofree char *chunks = g_build_filename(output->path, PIECE_CHUNKS, NULL);

	return marker_write(output->marker, output->command, UNFINISHED) &&
	       mkdir(streams, 0700) == 0 && (!plan_rotates(plan) || mkdir(chunks, 0700) == 0) &&
	       (!plan->pids || piece_write(output->path, PIECE_WHOLE));
}

Output *output_create(const char *name, char **command, const Plan *plan, GError **error)
{
	g_autoptr(Output) output = g_new0(Output, 1);

	output->marker = -1;
	output->command = g_strjoinv(" ", command);
	output->path = make_folder(name, &output->created);
	if (!output->path) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see g_autoptr. */
		refuse_unwritable(name, error);
		return NULL;
	}
	output->old_path = g_strconcat(output->path, ".old", NULL);
	output->replaced_path = g_build_filename(output->old_path, REPLACED, NULL);

	enum contents contents = inspect(output->path);

	if (contents == CONTENTS_FOREIGN) {
		refuse_foreign(output->path, error);
		return NULL;
	}
	output->marker = lock_marker(output->path, error);
	if (output->marker < 0 || (contents == CONTENTS_TRACE && !rotate(output, error)))
		return NULL;
	if (!begin_trace(output, plan)) {
		refuse_unwritable(output->path, error);
		output_abandon(output);
		return NULL;
	}
	return g_steal_pointer(&output);
}

void output_commit(const Output *output)
{
	if (output->rotated)
		tree_remove(output->replaced_path);
}

void output_finish(const Output *output, GError **trouble)
{
	struct statvfs disk;

	/* LTTng tells nobody that it could not write. */
	if (fstatvfs(output->marker, &disk) == 0 && disk.f_blocks &&
	    (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize < FULL_DISK_SLACK) {
		g_clear_error(trouble);
		g_set_error(trouble, WEFT_ERROR, ERROR_FAILED, "the disk is full");
	}
	marker_write(output->marker, output->command, *trouble ? (*trouble)->message : "");
}

void output_abandon(Output *output)
{
	remove_parts(output->path);
	if (output->rotated && !move_trace(output->old_path, output->path))
		return;
	if (output->set_aside) {
		if (move_trace(output->replaced_path, output->old_path))
			tree_remove(output->replaced_path);
		return;
	}

	const char *emptied = output->rotated ? output->old_path : output->path;
	g_autofree char *marker = g_build_filename(emptied, MARKER_NAME, NULL);

	unlink(marker);
	if (output->rotated || output->created)
		rmdir(emptied);
}

void output_free(Output *output)
{
	if (output->marker >= 0)
		close(output->marker);
	g_free(output->path);
	g_free(output->old_path);
	g_free(output->replaced_path);
	g_free(output->command);
	g_free(output);
}

const char *output_path(const Output *output)
{
	return output->path;
}
