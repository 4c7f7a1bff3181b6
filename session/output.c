#include "session/output.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "analysis/for-each.h"
#include "analysis/trace/marker.h"
#include "analysis/trace/piece.h"
#include "os/descriptor.h"
#include "os/file-tree.h"
#include "os/notice.h"
#include "privileges/safe-path.h"
#include "privileges/users.h"

/* This folder in FOLDER.old keeps the trace that was there, until the new recording has begun. */
#define REPLACED ".weft-replaced"

/* The lock is retried, because a reader takes it for an instant to look for a recording. */
#define LOCK_ATTEMPTS 5
#define LOCK_RETRY_US 20000

/* A folder is opened once, and everything in it is then reached through the descriptor. */
struct folder {
	int descriptor;
	char *pinned; /* A path that leads through the descriptor. */
	char *name;   /* Its real path, for messages and for LTTng. */
};

static struct {
	struct folder trace;
	struct folder old;
	char *replaced_path;
	char *command;
	int marker;
	bool is_prepared; /* The folder is locked, and holds no earlier trace. */
	bool created;
	bool moved_to_old;
	bool set_aside;
	unsigned kept_snapshots;    /* Snapshots of crashes that stay in the trace's folder. */
	unsigned removed_snapshots; /* Snapshots of crashes that were in FOLDER.old. */
} output = { .marker = -1 };

enum contents {
	CONTENTS_EMPTY,
	CONTENTS_TRACE,
	CONTENTS_FOREIGN
};

/*
 * Returns whether a recording makes a file of this name, other than the marker and REPLACED. The
 * two ".tmp" folders are LTTng's, and exist only during a rotation.
 */
static bool is_part(const char *name)
{
	static const char *const parts[] = {
		"ust", PIECE_CHUNKS, PIECE_SNAPSHOTS, ".tmp_old_chunk", ".tmp_new_chunk", NULL
	};

	if (g_str_equal(name, MARKER_NAME) || g_str_equal(name, REPLACED))
		return false;
	/* After a rotation, LTTng writes to a folder that is named after the time and a number. */
	return g_strv_contains(parts, name) || g_str_has_prefix(name, ".weft-") ||
	       g_regex_match_simple("^[0-9]{8}T[0-9]{6}[-+][0-9]{4}-[0-9]+$", name, 0, 0);
}

static GPtrArray *list_parts(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (is_part(name))
			g_ptr_array_add(names, g_strdup(name));
	}
	return names;
}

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
	bool marked = false;
	bool empty = true;

	if (!folder)
		return CONTENTS_FOREIGN;
	for (const char *name; (name = g_dir_read_name(folder)); empty = false) {
		if (g_str_equal(name, MARKER_NAME))
			marked = true;
		else if (!is_part(name) && !g_str_equal(name, REPLACED))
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
	g_autoptr(GPtrArray) parts = list_parts(folder);

	for_each_item(const char *, part, parts) {
		g_autofree char *path = g_build_filename(folder, part, NULL);

		if (!file_tree_remove(path))
			return false;
	}
	return true;
}

static bool refuse_unwritable(const char *path, const char *reason, GError **error)
{
	return fail(error, "cannot write to %s: %s; choose another folder with -o", path, reason);
}

/* Returns the descriptor that holds the lock, or -1. */
static int lock_marker(const struct folder *folder, GError **error)
{
	int marker = openat(folder->descriptor, MARKER_NAME,
			    O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	for (int attempt = 0; marker >= 0 && attempt < LOCK_ATTEMPTS; attempt++) {
		if (attempt)
			g_usleep(LOCK_RETRY_US);
		if (flock(marker, LOCK_EX | LOCK_NB) == 0)
			return marker;
	}
	if (errno == EWOULDBLOCK)
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "another recording is writing to %s; choose another folder with -o",
			    folder->name);
	else
		refuse_unwritable(folder->name, g_strerror(errno), error);
	descriptor_close(&marker);
	return -1;
}

static bool refuse_foreign(const char *path, GError **error)
{
	return fail(error,
		    "%s is in the way, and is not just a trace that weft recorded; "
		    "move it, or choose another folder with -o",
		    path);
}

/* Moves only the contents. The folder may be the user's own, or somebody's working directory. */
static bool move_trace(const char *from, const char *to)
{
	g_autofree char *marker = g_build_filename(from, MARKER_NAME, NULL);
	g_autofree char *copy = g_build_filename(to, MARKER_NAME, NULL);
	g_autoptr(GPtrArray) parts = list_parts(from);
	g_autofree char *text = NULL;
	size_t size;

	if (!g_file_get_contents(marker, &text, &size, NULL) ||
	    !g_file_set_contents_full(copy, text, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		return false;
	for_each_item(const char *, part, parts) {
		g_autofree char *source = g_build_filename(from, part, NULL);
		g_autofree char *target = g_build_filename(to, part, NULL);

		if (rename(source, target) != 0 && errno != ENOENT)
			return false;
	}
	return true;
}

/* Lists the snapshots of crashes and deadlocks. The program is often restarted after those. */
static GPtrArray *list_crashes(const struct folder *folder)
{
	GPtrArray *snapshots = piece_list(folder->pinned, PIECE_SNAPSHOTS);

	for (unsigned i = snapshots->len; i-- > 0;) {
		if (!strstr(snapshots->pdata[i], "-crash-") &&
		    !strstr(snapshots->pdata[i], "-deadlock-"))
			g_ptr_array_remove_index(snapshots, i);
	}
	return snapshots;
}

/* Returns how many were moved. */
static unsigned move_crashes(const struct folder *from, const struct folder *to)
{
	g_autoptr(GPtrArray) crashes = list_crashes(from);
	unsigned count = 0;

	for_each_item(const char *, source, crashes) {
		g_autofree char *target =
			g_strconcat(to->pinned, source + strlen(from->pinned), NULL);

		count += rename(source, target) == 0;
	}
	return count;
}

/*
 * Moves the snapshots of crashes back from FOLDER.old, so that the paths that weft printed for them
 * stay valid. The list of their users comes with them.
 */
static void keep_crashes(void)
{
	g_autoptr(Users) users = users_new();

	output.kept_snapshots = move_crashes(&output.old, &output.trace);
	if (output.kept_snapshots)
		users_read(users, output.old.pinned);
	for_each_element(const Credentials *, user, users)
		users_write(output.trace.pinned, user);
}

/* Sets aside the trace in FOLDER.old. If that fails, as on a full disk, it removes the trace. */
static bool clear_old(void)
{
	g_autoptr(GPtrArray) crashes = list_crashes(&output.old);

	output.removed_snapshots = crashes->len;
	output.set_aside = file_tree_remove(output.replaced_path) &&
			   mkdir(output.replaced_path, 0700) == 0 &&
			   move_trace(output.old.pinned, output.replaced_path);
	return output.set_aside || remove_parts(output.old.pinned);
}

/* Makes the folder if there is none. */
static bool open_folder(struct folder *folder, const char *path, const char *name, bool *created,
			GError **error)
{
	g_autoptr(GError) cause = NULL;

	folder->descriptor = safe_path_open_folder(path, created, &cause);
	if (folder->descriptor < 0 && errno == ENOTDIR && g_file_test(path, G_FILE_TEST_EXISTS))
		return refuse_foreign(name, error);
	if (folder->descriptor < 0)
		return refuse_unwritable(name, cause->message, error);
	folder->pinned = safe_path_of(folder->descriptor);
	folder->name = g_file_read_link(folder->pinned, error);
	return folder->name;
}

/* Returns the path of @folder, reached through its parent, with @suffix added to its name. */
static char *path_beside(const struct folder *folder, const char *suffix)
{
	return g_strconcat(folder->pinned, "/..", strrchr(folder->name, '/'), suffix, NULL);
}

static bool move_to_old(GError **error)
{
	g_autofree char *path = path_beside(&output.trace, ".old");
	g_autofree char *name = g_strconcat(output.trace.name, ".old", NULL);
	struct folder *old = &output.old;
	bool is_new;

	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
		return refuse_foreign(name, error);
	if (!open_folder(old, path, name, &is_new, error))
		return false;
	if (!is_new && inspect(old->pinned) != CONTENTS_TRACE)
		return refuse_foreign(name, error);
	output.replaced_path = g_build_filename(old->pinned, REPLACED, NULL);

	/* Somebody may be recording to FOLDER.old itself. */
	g_auto(Descriptor) marker = is_new ? -1 : lock_marker(old, error);

	if (!is_new && marker < 0)
		return false;
	output.moved_to_old =
		(is_new || clear_old()) && move_trace(output.trace.pinned, old->pinned);
	return output.moved_to_old ||
	       fail(error,
		    "cannot move the last trace to %s: %s; remove it, or choose another "
		    "folder with -o",
		    name, g_strerror(errno));
}

/*
 * This makes LTTng's subfolders first, to keep them private. LTTng would let the group in, and the
 * folder around them may be open to everyone.
 */
static bool begin_trace(const Plan *plan)
{
	const struct folder *trace = &output.trace;

	return marker_write(output.marker, output.command, MARKER_UNFINISHED) &&
	       mkdirat(trace->descriptor, plan->flight_bytes ? PIECE_SNAPSHOTS : "ust", 0700) ==
		       0 &&
	       (!plan_rotates(plan) || mkdirat(trace->descriptor, PIECE_CHUNKS, 0700) == 0) &&
	       (!plan->pids || piece_write(trace->pinned, PIECE_WHOLE)) &&
	       (!credentials_are_root() || users_reserve(trace->pinned));
}

bool output_create(const char *name, char **command, Plan *plan, GError **error)
{
	output.command = g_strjoinv(" ", command);
	if (!open_folder(&output.trace, name, name, &output.created, error))
		return false;

	enum contents contents = inspect(output.trace.pinned);

	if (contents == CONTENTS_FOREIGN)
		return refuse_foreign(output.trace.name, error);
	output.marker = lock_marker(&output.trace, error);
	if (output.marker < 0 || (contents == CONTENTS_TRACE && !move_to_old(error)))
		return false;
	output.is_prepared = true;
	if (!begin_trace(plan))
		return refuse_unwritable(output.trace.name, g_strerror(errno), error);
	if (output.moved_to_old && plan->flight_bytes)
		keep_crashes();
	plan->folder = g_strdup(output.trace.name);
	return true;
}

void output_commit(void)
{
	if (output.moved_to_old)
		file_tree_remove(output.replaced_path);
	if (output.removed_snapshots)
		notice_print("removed the trace in %s, which had %u %s of a crash or a deadlock",
			     output.old.name, output.removed_snapshots,
			     output.removed_snapshots == 1 ? "snapshot" : "snapshots");
	if (output.kept_snapshots)
		notice_print("%s/" PIECE_SNAPSHOTS " keeps %u earlier %s of a crash or a deadlock",
			     output.trace.name, output.kept_snapshots,
			     output.kept_snapshots == 1 ? "snapshot" : "snapshots");
}

void output_finish(const GError *problem)
{
	if (output.is_prepared)
		marker_write(output.marker, output.command, problem ? problem->message : "");
}

void output_roll_back(void)
{
	if (!output.is_prepared)
		return;
	if (output.kept_snapshots &&
	    move_crashes(&output.trace, &output.old) < output.kept_snapshots)
		return;
	remove_parts(output.trace.pinned);
	if (output.moved_to_old && !move_trace(output.old.pinned, output.trace.pinned))
		return;
	if (output.set_aside) {
		if (move_trace(output.replaced_path, output.old.pinned))
			file_tree_remove(output.replaced_path);
		return;
	}

	const struct folder *emptied = output.moved_to_old ? &output.old : &output.trace;
	g_autofree char *path = path_beside(emptied, "");

	unlinkat(emptied->descriptor, MARKER_NAME, 0);
	if (output.moved_to_old || output.created)
		rmdir(path);
}

void output_unlock(void)
{
	descriptor_close(&output.marker);
}

const char *output_pinned_path(void)
{
	return output.trace.pinned;
}
