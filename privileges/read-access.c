#include "privileges/read-access.h"

#include <linux/fs.h>
#include <stdint.h>
#include <sys/ioctl.h>

#include "os/descriptor.h"
#include "os/file-tree.h"
#include "os/temp-folder.h"

#define BUFFER_SIZE (256 << 10)
#define DEPTH_MAX 32

/* Reading a file that a user has swapped for a pipe must not block. */
#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

char *read_access_by_descriptor(int file)
{
	return safe_path_of(fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

char *read_access_to_temp_folder(const char *folder, GError **error)
{
	int descriptor = file_tree_make_readable(folder) ? open(folder, O_PATH | O_CLOEXEC) : -1;

	if (descriptor >= 0)
		return safe_path_of(descriptor);
	return fail_null(error, "cannot open %s: %s", folder, g_strerror(errno));
}

/* A file that is still growing is copied up to the size that it had in @status. */
static bool copy_bytes(int from, int to, const struct stat *status)
{
	static char block[BUFFER_SIZE];
	uint64_t left = S_ISREG(status->st_mode) ? (uint64_t)status->st_size : UINT64_MAX;
	ssize_t size = 0;

	if (ioctl(to, FICLONE, from) == 0)
		return true;
	for (; left && (size = read(from, block, MIN(left, BUFFER_SIZE))) > 0; left -= size) {
		errno = ENOSPC; /* A short write sets no errno, and means a full disk. */
		if (write(to, block, size) != size)
			return false;
	}
	return size >= 0;
}

/*
 * This and the functions below set errno if they fail. The copy keeps the file's times, because a
 * binary's time shows whether its sources have changed since it was built.
 */
static bool copy_file(int from, const struct stat *status, const char *path)
{
	g_auto(Descriptor) to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return to >= 0 && copy_bytes(from, to, status) &&
	       futimens(to, (struct timespec[]){ status->st_atim, status->st_mtim }) == 0;
}

static bool copy_folder(int from, uid_t owner, const char *path, bool is_wanted, unsigned depth);

/*
 * Refuses a file of somebody else's in a user's folder, because it may be a hard link that the user
 * has made to a file that they cannot read.
 */
static bool copy_entry(int parent, uid_t owner, const char *name, const char *path, bool is_wanted,
		       unsigned depth)
{
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return errno == ENOENT;
	if (!S_ISDIR(status.st_mode) && !(S_ISREG(status.st_mode) && is_wanted))
		return true;

	g_auto(Descriptor) entry = openat(parent, name, READ_FLAGS);

	if (entry < 0)
		return errno == ENOENT;
	if (fstat(entry, &status) != 0 || (owner != 0 && status.st_uid != owner)) {
		errno = EPERM;
		return false;
	}
	if (S_ISDIR(status.st_mode))
		return mkdir(path, 0700) == 0 &&
		       copy_folder(entry, status.st_uid, path, is_wanted, depth + 1);
	return !S_ISREG(status.st_mode) || copy_file(entry, &status, path);
}

static bool has_entry(int folder, const char *name)
{
	return faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Copies traces, an archive's files and weft's own hidden files, but no other file of root's. */
static bool copy_folder(int from, uid_t owner, const char *path, bool is_wanted, unsigned depth)
{
	g_autofree char *pinned = safe_path_of(from);
	g_autoptr(GDir) entries = depth <= DEPTH_MAX ? g_dir_open(pinned, 0, NULL) : NULL;

	is_wanted =
		is_wanted || has_entry(from, "metadata") || has_entry(from, ARCHIVE_MARKER_NAME);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *copy = g_build_filename(path, name, NULL);

		if (!copy_entry(from, owner, name, copy,
				is_wanted || g_str_has_prefix(name, ".weft-"), depth))
			return false;
	}
	return true;
}

static bool copy_single_file(const SafePath *source, const char *path)
{
	g_autofree char *pinned = safe_path_of(source->file);
	g_auto(Descriptor) file = open(pinned, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return file >= 0 && copy_file(file, &source->status, path);
}

char *read_access_grant(uid_t reader, const SafePath *source, GError **error)
{
	mode_t mode = source->status.st_mode;

	if (source->status.st_uid == reader || !(S_ISDIR(mode) || S_ISREG(mode) || S_ISFIFO(mode)))
		return read_access_by_descriptor(source->file);

	g_autofree char *folder = temp_folder_make("weft-copy", error);
	bool is_folder = S_ISDIR(mode);

	if (!folder)
		return NULL;

	g_autofree char *file = g_build_filename(folder, "file", NULL);

	if (is_folder ? !copy_folder(source->file, source->status.st_uid, folder, false, 0)
		      : !copy_single_file(source, file))
		return fail_null(
			error,
			"root reads it as another user, and cannot copy it to %s for that: %s",
			temp_folder_parent(),
			errno == EPERM ? "a user's folder in it has somebody else's file"
				       : g_strerror(errno));

	g_autofree char *readable = read_access_to_temp_folder(folder, error);

	return readable && !is_folder ? g_build_filename(readable, "file", NULL)
				      : g_steal_pointer(&readable);
}
