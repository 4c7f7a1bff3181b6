#include "os/temp-folder.h"

#include <errno.h>
#include <sys/stat.h>

#include "os/cleanup-process.h"
#include "os/file-tree.h"

/* g_get_tmp_dir() caches its answer, and drop_root() may unset TMPDIR later. */
const char *temp_folder_parent(void)
{
	const char *parent = g_getenv("TMPDIR");

	return parent && *parent ? parent : "/tmp";
}

static void remove_at_exit(void *folder)
{
	while (cleanup_process_await_request())
		continue;
	file_tree_remove(folder);
}

char *temp_folder_make(const char *prefix, GError **error)
{
	g_autofree char *outer = g_strdup_printf("%s/%s.XXXXXX", temp_folder_parent(), prefix);
	bool made = g_mkdtemp(outer);
	g_autofree char *inner = g_build_filename(outer, "files", NULL);

	if (!made || mkdir(inner, 0700) != 0)
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "cannot write to %s: %s; TMPDIR chooses another place",
			    temp_folder_parent(), g_strerror(errno));
	else if (cleanup_process_start(remove_at_exit, outer, -1, error) >= 0)
		return g_canonicalize_filename(inner, NULL);
	if (made)
		file_tree_remove(outer);
	return NULL;
}
