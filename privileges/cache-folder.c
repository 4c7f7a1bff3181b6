#include "privileges/cache-folder.h"

#include "analysis/symbols/files/binary-cache.h"
#include "analysis/symbols/files/cache.h"
#include "os/descriptor.h"
#include "privileges/safe-path.h"

/*
 * Any user who is handed a descriptor for this folder can read it. Only root can reach it by its
 * path, because its parent is private.
 */
static int open_for_other_user(const char *path)
{
	g_autofree char *parent_path = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	bool created;
	g_auto(Descriptor) parent = safe_path_open_folder(parent_path, &created, NULL);

	if (parent < 0)
		return -1;

	bool is_new = mkdirat(parent, name, 0755) == 0;
	int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	/* The umask must not keep the other users out. */
	if (is_new)
		fchmod(folder, 0755);
	return folder;
}

int cache_folder_open(uid_t user, bool create)
{
	g_autofree char *path = binary_cache_folder(user);
	bool created;

	if (!path || (!create && !g_file_test(path, G_FILE_TEST_IS_DIR)))
		return -1;
	return user == geteuid() ? safe_path_open_folder(path, &created, NULL)
				 : open_for_other_user(path);
}

int cache_folder_open_for_reading(void)
{
	g_autofree char *path = cache_path("reading");
	bool created;

	return path ? safe_path_open_folder(path, &created, NULL) : -1;
}
