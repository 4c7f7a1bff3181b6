#include "analysis/symbols/files/cache.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A copy must leave room on the disk for a trace: this much, or 16 times its size if less. */
#define FREE_BYTES_MIN (INT64_C(256) << 20)

struct cached_file {
	char *path;
	struct stat status;
};

char *cache_path(const char *name)
{
	const char *chosen = g_getenv("WEFT_CACHE");

	if (!chosen)
		return g_build_filename(g_get_user_cache_dir(), "weft", name, NULL);
	return *chosen ? g_build_filename(chosen, name, NULL) : NULL;
}

static bool has_room(int file, off_t size)
{
	struct statvfs disk;

	return fstatvfs(file, &disk) != 0 || !disk.f_blocks ||
	       disk.f_bavail * disk.f_frsize > (uint64_t)(size + MIN(FREE_BYTES_MIN, 16 * size));
}

bool cache_copy(int from, int to, off_t size)
{
	off_t copied = 0;

	if (ioctl(to, FICLONE, from) == 0)
		return true;
	if (!has_room(to, size))
		return false;
	while (copied < size && sendfile(to, from, &copied, size - copied) > 0)
		continue;
	return copied == size;
}

static void clear_entry(void *entry)
{
	g_free(((struct cached_file *)entry)->path);
}

static int compare_newest_first(const void *first, const void *second)
{
	struct timespec a = ((const struct cached_file *)first)->status.st_ctim;
	struct timespec b = ((const struct cached_file *)second)->status.st_ctim;

	if (a.tv_sec != b.tv_sec)
		return a.tv_sec < b.tv_sec ? 1 : -1;
	return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

void cache_prune(const char *folder, unsigned files_max, int64_t bytes_max)
{
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct cached_file));
	g_autoptr(GRegex) ours = g_regex_new("^[0-9a-f]{16,}(\\.[0-9]+)?$", G_REGEX_RAW, 0, NULL);
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	int64_t bytes = 0;

	g_array_set_clear_func(files, clear_entry);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		struct cached_file file = { .path = g_build_filename(folder, name, NULL) };

		if (g_regex_match(ours, name, 0, NULL) && lstat(file.path, &file.status) == 0)
			g_array_append_val(files, file);
		else
			clear_entry(&file);
	}
	g_array_sort(files, compare_newest_first);
	for (unsigned i = 0; i < files->len; i++) {
		const struct cached_file *file = &g_array_index(files, struct cached_file, i);

		bytes += file->status.st_size;
		if (i >= files_max || bytes > bytes_max)
			unlink(file->path);
	}
}
