#include "analysis/symbols/files/binary-cache.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/symbols/files/cache.h"

#define ID_SIZE_MIN 8
#define ID_SIZE_MAX 64
#define NOTES_MAX 64

char *binary_cache_folder(uid_t user)
{
	g_autofree char *name =
		user == geteuid() ? g_strdup("binaries") : g_strdup_printf("users/%u", user);

	return cache_path(name);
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

/* Root runs this on other users' files, so it uses a few reads of fixed size instead of libelf. */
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

/*
 * A copy keeps the binary's mtime, which shows whether a source file has changed since the build.
 */
static bool copy_times(int file, const struct stat *original)
{
	return futimens(file, (struct timespec[]){ original->st_atim, original->st_mtim }) == 0;
}

/*
 * Returns whether the cache already has a good copy, and if so marks it as used. A smaller copy is
 * not good, because stripping a binary keeps its build id. Nor is a hard link to the original.
 */
static bool touch_if_cached(const char *path, const char *build_id, const struct stat *original)
{
	int cached = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct stat kept;

	if (cached < 0)
		return false;

	bool is_good = fstat(cached, &kept) == 0 && kept.st_size >= original->st_size &&
		       (kept.st_dev != original->st_dev || kept.st_ino != original->st_ino) &&
		       has_id(cached, build_id);

	if (is_good)
		copy_times(cached, original);
	close(cached);
	return is_good;
}

static bool is_unchanged(int file, const struct stat *before)
{
	struct stat now;

	return fstat(file, &now) == 0 && now.st_size == before->st_size &&
	       memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) == 0;
}

/*
 * The copy is readable by all, so that root can pass it to an unprivileged reader. The folders
 * above it keep it private.
 */
static bool write_copy(int file, const struct stat *status, const char *build_id, const char *path)
{
	int cached = open(path, O_RDWR | O_CLOEXEC | O_CREAT | O_EXCL, 0600);

	if (cached < 0)
		return false;

	bool copied = cache_copy(file, cached, status->st_size) && is_unchanged(file, status) &&
		      has_id(cached, build_id) && copy_times(cached, status) &&
		      fchmod(cached, 0644) == 0;

	close(cached);
	return copied;
}

/* The ctime of a copy is updated each time that its binary is recorded. */
static void prune(const char *folder)
{
	cache_prune(folder, BINARY_CACHE_FILES_MAX, BINARY_CACHE_BYTES_MAX);
}

void binary_cache_add(const char *folder, const char *build_id, int file)
{
	g_autofree char *cached = g_build_filename(folder, build_id, NULL);
	g_autofree char *temporary = g_strdup_printf("%s.%d", cached, getpid());
	struct stat status;

	if (fstat(file, &status) != 0 || touch_if_cached(cached, build_id, &status))
		return;
	unlink(temporary);
	if (write_copy(file, &status, build_id, temporary) && rename(temporary, cached) == 0)
		prune(folder);
	else
		unlink(temporary);
}

void binary_cache_share(const char *folder, const char *other_folder, const char *build_id)
{
	g_autofree char *cached = g_build_filename(folder, build_id, NULL);
	g_autofree char *other = g_build_filename(other_folder, build_id, NULL);

	if (link(cached, other) == 0)
		prune(other_folder);
}
