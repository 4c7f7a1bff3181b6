#include "privileges/safe-path.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "os/descriptor.h"
#include "privileges/credentials.h"

#define LINKS_MAX 40 /* The kernel has the same limit. */

struct walk {
	unsigned links;
	GError **error;
};

static bool fail_with_errno(const struct walk *walk, int cause)
{
	g_set_error_literal(walk->error, WEFT_ERROR, ERROR_FAILED, g_strerror(cause));
	errno = cause;
	return false;
}

void safe_path_clear(SafePath *resolved)
{
	int cause = errno;

	descriptor_close(&resolved->file);
	descriptor_close(&resolved->parent);
	g_free(resolved->name);
	*resolved = (SafePath)SAFE_PATH_NONE;
	errno = cause;
}

static bool walk_path(struct walk *walk, SafePath *at, const char *path, bool make_parents);

/* A link in /proc leads to an open file that its text only describes. The kernel follows it. */
static bool go_through_link(struct walk *walk, SafePath *at)
{
	char target[PATH_MAX] = "";
	struct statfs system;

	if (fstatfs(at->parent, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
		int file = openat(at->parent, at->name, O_PATH | O_CLOEXEC);

		safe_path_clear(at);
		at->file = file;
		return (file >= 0 && fstat(file, &at->status) == 0) || fail_with_errno(walk, errno);
	}
	if (readlinkat(at->file, "", target, sizeof target - 1) < 0)
		return fail_with_errno(walk, errno);
	close(at->file);
	at->file = descriptor_steal(&at->parent);
	return walk_path(walk, at, target, false);
}

static bool follow_link(struct walk *walk, SafePath *at)
{
	g_autofree char *name = g_strdup(at->name);
	uid_t owner = at->status.st_uid;
	struct stat parent;

	if (++walk->links > LINKS_MAX)
		return fail_with_errno(walk, ELOOP);
	if (!go_through_link(walk, at))
		return false;
	if (owner == 0 || !credentials_are_root() ||
	    (at->file >= 0 ? at->status.st_uid == owner
			   : fstat(at->parent, &parent) == 0 && parent.st_uid == owner))
		return true;

	g_autofree char *user = credentials_name(owner);

	g_set_error(walk->error, WEFT_ERROR, ERROR_FAILED,
		    "%s is a link that belongs to %s and leads out of that user's files, so root "
		    "does not follow it",
		    name, user);
	errno = EPERM;
	return false;
}

static bool take_step(struct walk *walk, SafePath *at, const char *name, bool make)
{
	int parent = descriptor_steal(&at->file);

	if (parent < 0)
		return fail_with_errno(walk, ENOENT);
	safe_path_clear(at);
	at->parent = parent;
	at->name = g_strdup(name);
	at->file = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (at->file < 0 && errno == ENOENT && make) {
		if (mkdirat(parent, name, 0777) != 0 && errno != EEXIST)
			return fail_with_errno(walk, errno);
		at->file = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	if (at->file < 0)
		return errno == ENOENT || fail_with_errno(walk, errno);
	if (fstat(at->file, &at->status) != 0)
		return fail_with_errno(walk, errno);
	return !S_ISLNK(at->status.st_mode) || follow_link(walk, at);
}

/* Moves @at along @path. A relative path starts at @at's file, or else in the current folder. */
static bool walk_path(struct walk *walk, SafePath *at, const char *path, bool make_parents)
{
	g_auto(GStrv) steps = g_regex_split_simple("/+", path, 0, 0);

	if (!*path)
		return fail_with_errno(walk, ENOENT);
	if (*path == '/' || at->file < 0) {
		safe_path_clear(at);
		at->file = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
		if (at->file < 0 || fstat(at->file, &at->status) != 0)
			return fail_with_errno(walk, errno);
	}
	for (char **step = steps; *step; step++) {
		if (**step && !take_step(walk, at, *step, make_parents && step[1] && *step[1]))
			return false;
	}
	return true;
}

bool safe_path_resolve(SafePath *resolved, const char *path, bool make_parents, GError **error)
{
	safe_path_clear(resolved);
	return walk_path(&(struct walk){ .error = error }, resolved, path, make_parents);
}

/* Returns whether a user other than root can add to the folder, or rename what is in it. */
static bool is_open_to_others(const struct stat *folder)
{
	return folder->st_uid != 0 || folder->st_mode & S_IWOTH ||
	       (folder->st_mode & S_IWGRP && folder->st_gid != 0);
}

/* Returns whether such a user could put something else in the place of @folder. */
static bool can_be_swapped(int folder)
{
	g_autoptr(GString) ancestor = g_string_new("..");
	struct stat below = { 0 };
	struct stat above;

	for (; fstatat(folder, ancestor->str, &above, 0) == 0; g_string_append(ancestor, "/..")) {
		/* In a sticky folder such as /tmp, others cannot rename what is root's. */
		if (above.st_uid != 0 || (is_open_to_others(&above) && !(above.st_mode & S_ISVTX)))
			return true;
		if (above.st_dev == below.st_dev && above.st_ino == below.st_ino)
			return false;
		below = above;
	}
	return true;
}

static bool check_not_open_to_others(const struct stat *folder, GError **error)
{
	if (!credentials_are_root() || !is_open_to_others(folder))
		return true;

	g_autofree char *owner = credentials_name(folder->st_uid);

	if (folder->st_uid != 0)
		return fail(error, "it belongs to %s, who could redirect what root writes there",
			    owner);
	return fail(error,
		    "other users may write to it, and could redirect what root writes there");
}

int safe_path_open_folder(const char *path, bool *created, GError **error)
{
	g_auto(SafePath) folder = SAFE_PATH_NONE;
	struct walk walk = { .error = error };

	if (!safe_path_resolve(&folder, path, true, error))
		return -1;
	*created = folder.file < 0 && mkdirat(folder.parent, folder.name, 0700) == 0;
	if (folder.file < 0 && (*created || errno == EEXIST))
		folder.file = openat(folder.parent, folder.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	int descriptor =
		folder.file < 0 ? -1 : openat(folder.file, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (descriptor < 0 || fstat(descriptor, &folder.status) != 0)
		fail_with_errno(&walk, errno);
	else if (check_not_open_to_others(&folder.status, error))
		return descriptor;
	else
		errno = EPERM;
	descriptor_close(&descriptor);
	return -1;
}

char *safe_path_of(int descriptor)
{
	return g_strdup_printf("/proc/self/fd/%d", descriptor);
}

bool safe_path_pin_folder(char **path, GError **error)
{
	if (!*path || !credentials_are_root())
		return true;

	bool created;
	int folder = safe_path_open_folder(*path, &created, error);

	if (folder < 0) {
		g_prefix_error(error, "cannot write to %s: ", *path);
		return false;
	}

	/* This is our pid in the namespace of /proc, which may differ from getpid(). */
	g_autofree char *self = g_file_read_link("/proc/self", NULL);
	g_autofree char *pinned = safe_path_of(folder);
	g_autofree char *real_path = g_file_read_link(pinned, error);

	if (!real_path)
		return false;
	g_free(*path);
	if (can_be_swapped(folder)) {
		*path = g_strdup_printf("/proc/%s/fd/%d", self, folder);
	} else {
		*path = g_steal_pointer(&real_path);
		close(folder);
	}
	return true;
}
