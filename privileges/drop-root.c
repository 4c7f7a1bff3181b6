#include "privileges/drop-root.h"

#include <errno.h>
#include <unistd.h>

#include "analysis/for-each.h"
#include "analysis/symbols/files/reading-cache.h"
#include "os/temp-folder.h"
#include "privileges/cache-folder.h"
#include "privileges/safe-path.h"

static bool has_dropped;

static void add_cache(GPtrArray *folders, uid_t user)
{
	int cache = cache_folder_open(user, false);

	if (cache >= 0)
		g_ptr_array_add(folders, safe_path_of(cache));
}

static void use_reading_cache(void)
{
	int cache = reading_cache_is_on() ? -1 : cache_folder_open_for_reading();
	g_autofree char *path = cache < 0 ? NULL : safe_path_of(cache);

	if (path)
		reading_cache_use(path);
}

/* The environment is root's, and may name folders that the reader cannot write to. */
static bool adapt_environment(GError **error)
{
	const char *servers = g_getenv("DEBUGINFOD_URLS");

	if (access(temp_folder_parent(), W_OK | X_OK) != 0)
		g_unsetenv("TMPDIR");
	if (!servers || !*servers)
		return true;

	g_autofree char *downloads = temp_folder_make("weft-debuginfod", error);

	return downloads && g_setenv("DEBUGINFOD_CACHE_PATH", downloads, true);
}

bool drop_root(const Credentials *reader, const Users *users, GPtrArray *symbol_folders,
	       GError **error)
{
	bool keeps_user = !credentials_are_root() || reader->uid == 0;

	if (keeps_user)
		add_cache(symbol_folders, geteuid());
	for_each_element(const Credentials *, user, users)
		add_cache(symbol_folders, user->uid);
	if (keeps_user) {
		use_reading_cache();
		return true;
	}

	g_autofree char *name = credentials_name(reader->uid);

	has_dropped = credentials_become(reader);
	if (!has_dropped)
		return fail(error,
			    "root reads this trace as %s, but cannot become that user: %s; if you "
			    "trust the trace, set WEFT_USER=root",
			    name, g_strerror(errno));
	return adapt_environment(error);
}

char *drop_root_explain(void)
{
	g_autofree char *name = has_dropped ? credentials_name(geteuid()) : NULL;

	if (!name)
		return NULL;
	return g_strdup_printf(
		"root reads this trace as %s; if you trust it, set WEFT_USER=root",
		geteuid() == CREDENTIALS_UNUSED_ID ? "no user at all, since it has several" : name);
}
