#include "cli/archive/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <tar.h>
#include <unistd.h>

#include "cli/archive/layout.h"
#include "os/temp-folder.h"

#define BLOCK_SIZE 65536
#define TAR_MAGIC_OFFSET 257

typedef struct archive Reader;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, archive_read_free)

bool unpack_is_archive(const char *path)
{
	static const char *const compressions[] = { "\x28\xb5\x2f\xfd", "\x1f\x8b", "\3757zXZ" };
	char head[TAR_MAGIC_OFFSET + TMAGLEN] = { 0 };
	int file = g_file_test(path, G_FILE_TEST_IS_REGULAR)
			   ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
			   : -1;

	if (file < 0)
		return false;

	bool was_read = read(file, head, sizeof head - 1) > 0;

	close(file);
	for (size_t i = 0; was_read && i < G_N_ELEMENTS(compressions); i++) {
		if (g_str_has_prefix(head, compressions[i]))
			return true;
	}
	return g_str_has_prefix(head + TAR_MAGIC_OFFSET, TMAGIC);
}

static bool fail_as_damaged(Reader *reader, GError **error)
{
	const char *cause = archive_error_string(reader);

	return fail(error, "it is damaged or cut short (%s)", cause ? cause : "no reason given");
}

static bool fail_to_write(int cause, GError **error)
{
	return fail(error, "cannot write to %s: %s; TMPDIR chooses another place",
		    temp_folder_parent(), g_strerror(cause));
}

static bool has_room(const char *root, int64_t size)
{
	struct statvfs disk;

	return statvfs(root, &disk) != 0 || !disk.f_blocks ||
	       (uint64_t)size / disk.f_frsize <= disk.f_bavail;
}

/* Keeps the modification time, which shows whether a source file is newer than its binary. */
static bool write_file(Reader *reader, struct archive_entry *entry, const char *root,
		       const char *path, GError **error)
{
	struct timespec time = { archive_entry_mtime(entry), archive_entry_mtime_nsec(entry) };
	g_autofree char *folder = g_path_get_dirname(path);

	if (!has_room(root, archive_entry_size(entry)))
		return fail_to_write(ENOSPC, error);

	int file = g_mkdir_with_parents(folder, 0700) == 0
			   ? open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_TRUNC, 0600)
			   : -1;

	if (file < 0)
		return fail_to_write(errno, error);

	bool written = archive_read_data_into_fd(reader, file) == ARCHIVE_OK;

	futimens(file, (struct timespec[]){ time, time });
	close(file);
	if (!written && (archive_errno(reader) == ENOSPC || archive_errno(reader) == EDQUOT))
		return fail_to_write(archive_errno(reader), error);
	return written || fail_as_damaged(reader, error);
}

static bool write_entry(Reader *reader, struct archive_entry *entry, const char *root,
			GError **error)
{
	const char *name = archive_entry_pathname(entry);
	g_auto(GStrv) components = g_strsplit(name ? name : "", "/", 0);
	mode_t type = archive_entry_filetype(entry);

	if (g_strcmp0(components[0], LAYOUT_ROOT) != 0 ||
	    g_strv_contains((const char *const *)components, "..") ||
	    (type != AE_IFREG && type != AE_IFDIR))
		return fail(error, "it was not made by 'weft archive'; if it holds a trace, unpack "
				   "it and name the folder");

	g_autofree char *path = g_strconcat(root, name + strlen(LAYOUT_ROOT), NULL);

	if (type == AE_IFREG)
		return write_file(reader, entry, root, path, error);
	return g_mkdir_with_parents(path, 0700) == 0 || fail_to_write(errno, error);
}

static bool write_all(const char *path, const char *root, GError **error)
{
	g_autoptr(Reader) reader = archive_read_new();
	struct archive_entry *entry;
	int status;

	archive_read_support_filter_zstd(reader);
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_format_tar(reader);
	if (archive_read_open_filename(reader, path, BLOCK_SIZE) != ARCHIVE_OK)
		return fail_as_damaged(reader, error);
	/* A warning only concerns the encoding of a name, so it is ignored. */
	while ((status = archive_read_next_header(reader, &entry)) == ARCHIVE_OK ||
	       status == ARCHIVE_WARN) {
		if (!write_entry(reader, entry, root, error))
			return false;
	}

	/* The marker is packed last, so an archive without it was cut short. */
	g_autofree char *marker = g_build_filename(root, ARCHIVE_MARKER_NAME, NULL);

	return (status == ARCHIVE_EOF && g_file_test(marker, G_FILE_TEST_EXISTS)) ||
	       fail_as_damaged(reader, error);
}

char *unpack(const char *path, GError **error)
{
	g_autofree char *root = temp_folder_make("weft-unpacked", error);

	return root && write_all(path, root, error) ? g_steal_pointer(&root) : NULL;
}
