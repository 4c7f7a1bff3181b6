#include "analysis/symbols/files/binary-cache.h"

#include <fcntl.h>
#include <link.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define ID_SIZE_MIN 8
#define ID_SIZE_MAX 64
#define NOTES_MAX 64

/* The trace may be on the same disk, and matters more. */
#define FREE_BYTES_MIN (INT64_C(256) << 20)

struct spare {
	char *path;
	struct stat status;
};

char *binary_cache_folder(uid_t user)
{
	const char *chosen = g_getenv("WEFT_CACHE");
	g_autofree char *cache =
		chosen ? g_strdup(chosen) : g_build_filename(g_get_user_cache_dir(), "weft", NULL);

	if (!*cache)
		return NULL;
	return user == geteuid() ? g_build_filename(cache, "binaries", NULL)
				 : g_strdup_printf("%s/users/%u", cache, user);
}

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
	return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static char *find_id_in_notes(int file, const ElfW(Phdr) * segment)
{
	uint64_t padding = segment->p_align == 8 ? 7 : 3;
	uint64_t at = 0;
	struct {
		ElfW(Nhdr) header;
		char name[sizeof ELF_NOTE_GNU];
	} note;
	uint8_t id[ID_SIZE_MAX];

	for (unsigned i = 0; i < NOTES_MAX && at < segment->p_filesz &&
			     read_at(file, &note, sizeof note, segment->p_offset + at);
	     i++) {
		size_t size = note.header.n_descsz;

		at = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
		if (note.header.n_type == NT_GNU_BUILD_ID && size >= ID_SIZE_MIN &&
		    size <= sizeof id && memcmp(note.name, ELF_NOTE_GNU, sizeof note.name) == 0 &&
		    read_at(file, id, size, segment->p_offset + at)) {
			GString *hex = g_string_new(NULL);

			for (size_t j = 0; j < size; j++)
				g_string_append_printf(hex, "%02x", id[j]);
			return g_string_free(hex, false);
		}
		at = (at + size + padding) & ~padding;
	}
	return NULL;
}

/* Root does this for other users' files, so it takes a few reads of fixed size, and not libelf. */
char *binary_cache_read_build_id(int file)
{
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;
	char *id = NULL;

	if (!read_at(file, &header, sizeof header, 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment)
		return NULL;
	for (unsigned i = 0;
	     !id && i < header.e_phnum &&
	     read_at(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment);
	     i++) {
		if (segment.p_type == PT_NOTE)
			id = find_id_in_notes(file, &segment);
	}
	return id;
}

static bool has_id(int file, const char *build_id)
{
	g_autofree char *actual = binary_cache_read_build_id(file);

	return g_strcmp0(actual, build_id) == 0;
}

/* A binary's time says whether its sources have changed since. */
static bool copy_times(int file, const struct stat *original)
{
	return futimens(file, (struct timespec[]){ original->st_atim, original->st_mtim }) == 0;
}

/*
 * Returns whether the cache has the file already, and if so marks it as used. Stripping a binary
 * leaves its build id, so a larger copy is the better one. Earlier releases made hard links.
 */
static bool renew(const char *path, const char *build_id, const struct stat *original)
{
	int spare = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct stat kept;

	if (spare < 0)
		return false;

	bool is_good = fstat(spare, &kept) == 0 && kept.st_size >= original->st_size &&
		       (kept.st_dev != original->st_dev || kept.st_ino != original->st_ino) &&
		       has_id(spare, build_id);

	if (is_good)
		copy_times(spare, original);
	close(spare);
	return is_good;
}

static bool has_room(int file, off_t size)
{
	struct statvfs disk;

	return fstatvfs(file, &disk) != 0 || !disk.f_blocks ||
	       disk.f_bavail * disk.f_frsize > (uint64_t)(size + MIN(FREE_BYTES_MIN, 16 * size));
}

static bool copy_bytes(int from, int to, off_t size)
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

static bool is_unchanged(int file, const struct stat *before)
{
	struct stat now;

	return fstat(file, &now) == 0 && now.st_size == before->st_size &&
	       memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) == 0;
}

/* The folders above a copy keep it private, so that root can lend it to an unprivileged reader. */
static bool copy(int file, const struct stat *status, const char *build_id, const char *path)
{
	int spare = open(path, O_RDWR | O_CLOEXEC | O_CREAT | O_EXCL, 0600);

	if (spare < 0)
		return false;

	bool copied = copy_bytes(file, spare, status->st_size) && is_unchanged(file, status) &&
		      has_id(spare, build_id) && copy_times(spare, status) &&
		      fchmod(spare, 0644) == 0;

	close(spare);
	return copied;
}

static void clear_spare(void *spare)
{
	g_free(((struct spare *)spare)->path);
}

/* The ctime is renewed each time that a binary is recorded. */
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
		if (i >= BINARY_CACHE_FILES_MAX || bytes > BINARY_CACHE_BYTES_MAX)
			unlink(spare->path);
	}
}

void binary_cache_add(const char *folder, const char *build_id, int file)
{
	g_autofree char *spare = g_build_filename(folder, build_id, NULL);
	g_autofree char *draft = g_strdup_printf("%s.%d", spare, getpid());
	struct stat status;

	if (fstat(file, &status) != 0 || renew(spare, build_id, &status))
		return;
	unlink(draft);
	if (copy(file, &status, build_id, draft) && rename(draft, spare) == 0)
		prune(folder);
	else
		unlink(draft);
}

void binary_cache_share(const char *folder, const char *other_folder, const char *build_id)
{
	g_autofree char *spare = g_build_filename(folder, build_id, NULL);
	g_autofree char *other = g_build_filename(other_folder, build_id, NULL);

	if (link(spare, other) == 0)
		prune(other_folder);
}
