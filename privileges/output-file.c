#include "privileges/output-file.h"

#include <stdio.h>
#include <sys/socket.h>

#include "os/cleanup-process.h"
#include "os/descriptor.h"
#include "privileges/safe-path.h"

struct draft {
	const SafePath *target;
	char *name;
};

static int file = -1;
static int renamer = -1; /* The socket to the child that renames the draft. */

static void rename_on_request(void *pointer)
{
	const struct draft *draft = pointer;
	int folder = draft->target->parent;
	int cause = ECANCELED;

	if (cleanup_process_await_request()) {
		cause = renameat(folder, draft->name, folder, draft->target->name) == 0 ? 0 : errno;
		send(STDIN_FILENO, &cause, sizeof cause, MSG_NOSIGNAL);
	}
	if (cause)
		unlinkat(folder, draft->name, 0);
}

static bool open_draft(const SafePath *target, GError **error)
{
	g_autofree char *name = g_strdup_printf(".weft-draft-%08x", g_random_int());
	bool replaces_own = target->file >= 0 && target->status.st_uid == 0;

	file = openat(target->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		      replaces_own ? target->status.st_mode & 0666 : 0666);
	if (file < 0)
		return fail(error, "%s", g_strerror(errno));
	renamer = cleanup_process_start(rename_on_request, &(struct draft){ target, name },
					target->parent, error);
	if (renamer < 0)
		unlinkat(target->parent, name, 0);
	return renamer >= 0;
}

/* This is for a device, a pipe, a mounted file, or a descriptor that this process inherited. */
static bool open_directly(const SafePath *target, GError **error)
{
	g_autofree char *pinned = safe_path_of(target->file);

	if (target->parent >= 0 && S_ISFIFO(target->status.st_mode) && target->status.st_uid != 0)
		return fail(error, "it is a pipe that belongs to another user");
	file = open(pinned, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	return file >= 0 || fail(error, "%s", g_strerror(errno));
}

/* A file that is a mount point, as is common in containers, cannot be replaced by renaming. */
static bool is_mounted(const SafePath *target)
{
	struct statx status;

	return statx(target->file, "", AT_EMPTY_PATH, 0, &status) == 0 &&
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static bool open_target(const SafePath *target, GError **error)
{
	if (target->file < 0 ||
	    (target->parent >= 0 && S_ISREG(target->status.st_mode) && !is_mounted(target)))
		return open_draft(target, error);
	return open_directly(target, error);
}

bool output_file_open(const char *path, GError **error)
{
	g_auto(SafePath) target = SAFE_PATH_NONE;

	descriptor_close(&file);
	if (safe_path_resolve(&target, path, false, error) && open_target(&target, error))
		return true;
	g_prefix_error(error, "cannot write %s: ", path);
	return false;
}

bool output_file_is_open(void)
{
	return file >= 0;
}

int output_file_take(void)
{
	return descriptor_steal(&file);
}

bool output_file_finish(void)
{
	int cause = EPIPE;

	if (renamer < 0)
		return true;
	if (send(renamer, "", 1, MSG_NOSIGNAL) == 1)
		TEMP_FAILURE_RETRY(recv(renamer, &cause, sizeof cause, MSG_WAITALL));
	errno = cause;
	return cause == 0;
}
