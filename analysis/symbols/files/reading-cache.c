#include "analysis/symbols/files/reading-cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "analysis/symbols/files/cache.h"

/* A larger entry would push out most of the others. */
#define ENTRY_BYTES_MAX (READING_CACHE_BYTES_MAX / 2)

/* A file's times advance with the kernel's tick, and on some file systems in steps of 2 s. */
#define TICK_US_MAX 20000
#define COARSE_STEP_US 2000000

#define BUFFER_SIZE (32 << 10)

typedef uint32_t Checksum;

static char *cache_folder;
static int64_t turned_on_us;

void reading_cache_use(const char *folder)
{
	g_free(cache_folder);
	cache_folder = g_strdup(folder);
	turned_on_us = g_get_real_time();
}

bool reading_cache_is_on(void)
{
	return cache_folder != NULL;
}

/* A time that lies ahead is as good as an old one, because a change would replace it. */
static bool is_settled(struct timespec time)
{
	int64_t step_us = time.tv_nsec ? TICK_US_MAX : COARSE_STEP_US;
	int64_t time_us = CLAMP(time.tv_sec, 0, INT64_MAX / 2 / G_USEC_PER_SEC) * G_USEC_PER_SEC +
			  time.tv_nsec / 1000;

	return time_us < turned_on_us - step_us || time_us > g_get_real_time() + step_us;
}

static bool describe(GString *key, const char *path, bool uses_ctime)
{
	struct stat file;

	if (stat(path, &file) != 0) {
		g_string_append(key, "absent\n");
		return true;
	}

	struct timespec changed = uses_ctime ? file.st_ctim : file.st_mtim;

	g_string_append_printf(key, "%ju %ju %jd %jd.%09ld\n", (uintmax_t)file.st_dev,
			       (uintmax_t)file.st_ino, (intmax_t)file.st_size,
			       (intmax_t)changed.tv_sec, changed.tv_nsec);
	return is_settled(changed);
}

bool reading_cache_describe(GString *key, const char *path)
{
	return describe(key, path, true);
}

bool reading_cache_describe_build(GString *key, const char *path)
{
	return describe(key, path, false);
}

static char *path_of(const char *key)
{
	g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);

	return g_build_filename(cache_folder, name, NULL);
}

/* The sum covers the key too, so that an entry is valid only under its own name. */
static bool compute_checksum(const char *key, int file, off_t size, Checksum *sum)
{
	Bytef buffer[BUFFER_SIZE];
	ssize_t got;

	*sum = crc32_z(0, (const Bytef *)key, strlen(key));
	for (off_t at = 0; at < size; at += got) {
		got = pread(file, buffer, MIN(BUFFER_SIZE, size - at), at);
		if (got <= 0)
			return false;
		*sum = crc32_z(*sum, buffer, got);
	}
	return true;
}

static bool is_sound(const char *key, int file, size_t *size)
{
	Checksum written, actual;
	struct stat status;

	if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
	    status.st_mode & (S_IWGRP | S_IWOTH))
		return false;

	off_t end = status.st_size - (off_t)sizeof written;

	*size = end;
	return end <= ENTRY_BYTES_MAX &&
	       pread(file, &written, sizeof written, end) == sizeof written &&
	       compute_checksum(key, file, end, &actual) && written == actual;
}

int reading_cache_open(const char *key, size_t *size)
{
	g_autofree char *path = cache_folder ? path_of(key) : NULL;
	int file = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW) : -1;

	if (file < 0)
		return -1;
	if (!is_sound(key, file, size)) {
		close(file);
		return -1;
	}
	/* The entries that were used least recently are the first to go. */
	futimens(file, NULL);
	return file;
}

/* The kernel enforces the limit on a file's size with SIGXFSZ. */
static bool fits(off_t size)
{
	struct rlimit limit;

	return size <= ENTRY_BYTES_MAX && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
	       size + sizeof(Checksum) <= limit.rlim_cur;
}

void reading_cache_add(const char *key, int file)
{
	struct stat status;
	Checksum sum;

	if (!cache_folder || fstat(file, &status) != 0 || !fits(status.st_size))
		return;

	g_autofree char *path = path_of(key);
	g_autofree char *temporary = g_strdup_printf("%s.%d", path, getpid());
	int entry = open(temporary, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);

	if (entry < 0)
		return;

	bool is_written = cache_copy(file, entry, status.st_size) &&
			  compute_checksum(key, file, status.st_size, &sum) &&
			  pwrite(entry, &sum, sizeof sum, status.st_size) == sizeof sum;

	if (close(entry) == 0 && is_written && rename(temporary, path) == 0)
		cache_prune(cache_folder, READING_CACHE_FILES_MAX, READING_CACHE_BYTES_MAX);
	else
		unlink(temporary);
}

GBytes *reading_cache_get_bytes(const char *key)
{
	size_t size;
	int file = reading_cache_open(key, &size);

	if (file < 0)
		return NULL;

	g_autofree char *bytes = g_malloc(size);
	bool is_read = pread(file, bytes, size, 0) == (ssize_t)size;

	close(file);
	return is_read ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}

void reading_cache_add_bytes(const char *key, const void *bytes, size_t size)
{
	int file = fits((off_t)size) ? memfd_create("weft-entry", MFD_CLOEXEC) : -1;

	if (file < 0)
		return;
	if (write(file, bytes, size) == (ssize_t)size)
		reading_cache_add(key, file);
	close(file);
}
