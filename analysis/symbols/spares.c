#include "analysis/symbols/spares.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPARES_MAX 64
#define TOTAL_BYTES_MAX (INT64_C(1) << 30)

/* A copy delays the end of a recording. */
#define COPIED_BYTES_MAX (INT64_C(128) << 20)

struct spare {
	char *path;
	struct stat status;
};

char *spares_folder(void)
{
	const char *cache = g_getenv("WEFT_CACHE");

	if (!cache)
		return g_build_filename(g_get_user_cache_dir(), "weft", "binaries", NULL);
	return *cache ? g_build_filename(cache, "binaries", NULL) : NULL;
}

/* The system's files are not rebuilt, and debuginfod has their past versions. */
static bool is_worth_keeping(const char *path, const struct stat *status)
{
	static const char *const system_folders[] = { "/usr/bin/", "/usr/sbin/", "/usr/lib",
						      "/bin/",     "/sbin/",     "/lib" };

	for (size_t i = 0; i < G_N_ELEMENTS(system_folders); i++) {
		if (g_str_has_prefix(path, system_folders[i]))
			return false;
	}
	return S_ISREG(status->st_mode) && !(status->st_mode & (S_ISUID | S_ISGID)) &&
	       status->st_size > 0 && status->st_size <= TOTAL_BYTES_MAX &&
	       !strstr(path, "/libweft-");
}

static bool copy(const char *from, const char *to, const struct stat *status)
{
	int source = open(from, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	int target = open(to, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
	bool copied =
		source >= 0 && target >= 0 &&
		sendfile(target, source, NULL, status->st_size) == status->st_size &&
		futimens(target, (struct timespec[]){ status->st_atim, status->st_mtim }) == 0;

	if (source >= 0)
		close(source);
	if (target >= 0)
		close(target);
	return copied;
}

static bool is_kept(const char *spare, const struct stat *original)
{
	struct stat kept;

	return stat(spare, &kept) == 0 && kept.st_size == original->st_size &&
	       memcmp(&kept.st_mtim, &original->st_mtim, sizeof kept.st_mtim) == 0;
}

/* Returns whether the folder has gained a file. */
static bool keep(const char *folder, const char *build_id, const char *path, int64_t *copied_bytes)
{
	g_autofree char *spare = g_build_filename(folder, build_id, NULL);
	g_autofree char *draft = g_strdup_printf("%s.%d", spare, getpid());
	struct stat status;

	if (stat(path, &status) != 0 || !is_worth_keeping(path, &status) ||
	    is_kept(spare, &status) || g_mkdir_with_parents(folder, 0700) != 0)
		return false;

	bool made = linkat(AT_FDCWD, path, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0;

	if (!made && *copied_bytes + status.st_size <= COPIED_BYTES_MAX) {
		*copied_bytes += status.st_size;
		made = copy(path, draft, &status);
	}
	made = made && rename(draft, spare) == 0;
	unlink(draft);
	return made;
}

static void clear_spare(void *spare)
{
	g_free(((struct spare *)spare)->path);
}

/* The ctime is renewed when a file is linked here, and when a rebuild removes its other name. */
static int compare_newest_first(const void *first, const void *second)
{
	struct timespec a = ((const struct spare *)first)->status.st_ctim;
	struct timespec b = ((const struct spare *)second)->status.st_ctim;

	if (a.tv_sec != b.tv_sec)
		return a.tv_sec < b.tv_sec ? 1 : -1;
	return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

static void prune(const char *folder)
{
	g_autoptr(GArray) spares = g_array_new(false, false, sizeof(struct spare));
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	int64_t bytes = 0;

	g_array_set_clear_func(spares, clear_spare);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		struct spare spare = { .path = g_build_filename(folder, name, NULL) };

		if (g_regex_match_simple("^[0-9a-f]{16,}(\\.[0-9]+)?$", name, 0, 0) &&
		    lstat(spare.path, &spare.status) == 0)
			g_array_append_val(spares, spare);
		else
			clear_spare(&spare);
	}
	g_array_sort(spares, compare_newest_first);
	for (unsigned i = 0; i < spares->len; i++) {
		const struct spare *spare = &g_array_index(spares, struct spare, i);

		bytes += spare->status.st_size;
		if (i >= SPARES_MAX || bytes > TOTAL_BYTES_MAX)
			unlink(spare->path);
	}
}

void spares_keep(GHashTable *paths)
{
	g_autofree char *folder = spares_folder();
	const char *build_id, *path;
	GHashTableIter iterator;
	int64_t copied_bytes = 0;
	unsigned kept = 0;

	g_hash_table_iter_init(&iterator, paths);
	while (folder && kept < SPARES_MAX &&
	       g_hash_table_iter_next(&iterator, (void **)&build_id, (void **)&path))
		kept += strlen(build_id) >= 16 && keep(folder, build_id, path, &copied_bytes);
	if (kept)
		prune(folder);
}
