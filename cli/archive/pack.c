#include "cli/archive/pack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/archive/layout.h"
#include "privileges/output-file.h"

#define BLOCK_SIZE 65536

typedef struct archive_entry Entry;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, archive_entry_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

struct Pack {
	struct archive *writer;
	const char *path;
	char *temp_path; /* NULL if we make no temporary file, or once it is renamed to @path. */
	int file;
	struct stat status;
	GHashTable *names;
};

static bool fail_to_write(const Pack *pack, int cause, GError **error)
{
	return fail(error, "cannot write %s: %s", pack->path,
		    cause > 0 ? g_strerror(cause) : archive_error_string(pack->writer));
}

static bool check_status(const Pack *pack, ssize_t status, GError **error)
{
	return status >= ARCHIVE_OK || fail_to_write(pack, archive_errno(pack->writer), error);
}

static int choose_compression(struct archive *writer, const char *path)
{
	if (g_str_has_suffix(path, ".tar"))
		return archive_write_add_filter_none(writer);
	if (g_str_has_suffix(path, ".gz") || g_str_has_suffix(path, ".tgz"))
		return archive_write_add_filter_gzip(writer);
	if (g_str_has_suffix(path, ".xz"))
		return archive_write_add_filter_xz(writer);
	return archive_write_add_filter_zstd(writer);
}

static int create_file(Pack *pack)
{
	if (g_str_equal(pack->path, "-"))
		return dup(STDOUT_FILENO);
	if (output_file_is_open())
		return output_file_take();
	if (g_file_test(pack->path, G_FILE_TEST_EXISTS) &&
	    !g_file_test(pack->path, G_FILE_TEST_IS_REGULAR))
		return open(pack->path, O_WRONLY | O_CLOEXEC);
	pack->temp_path = g_strconcat(pack->path, ".XXXXXX", NULL);
	return g_mkstemp_full(pack->temp_path, O_WRONLY | O_CLOEXEC, 0666);
}

static bool open_archive(Pack *pack, GError **error)
{
	pack->file = create_file(pack);
	if (pack->file < 0 || fstat(pack->file, &pack->status) != 0)
		return fail_to_write(pack, errno, error);
	/* GNU's tar format stores names of any length and in any encoding. */
	return check_status(pack, archive_write_set_format_gnutar(pack->writer), error) &&
	       check_status(pack, choose_compression(pack->writer, pack->path), error) &&
	       check_status(pack, archive_write_set_bytes_in_last_block(pack->writer, 1), error) &&
	       check_status(pack, archive_write_open_fd(pack->writer, pack->file), error);
}

Pack *pack_new(const char *path, GError **error)
{
	Pack *pack = g_new0(Pack, 1);

	pack->writer = archive_write_new();
	pack->path = path;
	pack->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (open_archive(pack, error))
		return pack;
	pack_free(pack);
	return NULL;
}

static bool write_header(Pack *pack, const char *name, const struct stat *status, GError **error)
{
	g_autofree char *full_name = g_build_filename(LAYOUT_ROOT, name, NULL);
	g_autoptr(Entry) entry = archive_entry_new();
	bool is_folder = S_ISDIR(status->st_mode);

	archive_entry_copy_pathname(entry, full_name);
	archive_entry_set_mode(entry, is_folder ? S_IFDIR | 0755 : S_IFREG | 0644);
	archive_entry_set_size(entry, is_folder ? 0 : status->st_size);
	/* Round up to whole seconds, so that a binary does not seem older than its sources. */
	archive_entry_set_mtime(entry, status->st_mtim.tv_sec + (status->st_mtim.tv_nsec > 0), 0);
	return check_status(pack, archive_write_header(pack->writer, entry), error);
}

bool pack_add_file(Pack *pack, const char *name, const char *path, GError **error)
{
	if (!g_hash_table_add(pack->names, g_strdup(name)))
		return true;

	g_autoptr(FILE) file = fopen(path, "re");
	char block[BLOCK_SIZE];
	struct stat status;

	if (!file || fstat(fileno(file), &status) != 0)
		return fail(error, "cannot read %s: %s", path, g_strerror(errno));
	/* The archive may lie inside a folder that is being packed. */
	if (status.st_dev == pack->status.st_dev && status.st_ino == pack->status.st_ino)
		return true;
	if (!write_header(pack, name, &status, error))
		return false;
	/* Copy only the size in the header, since a file that is being recorded to may grow. */
	for (size_t left = status.st_size, size; left; left -= size) {
		size = fread(block, 1, MIN(left, sizeof block), file);
		if (!size)
			return fail(error, "cannot read %s: %s", path,
				    ferror(file) ? g_strerror(errno) : "it has shrunk meanwhile");
		if (!check_status(pack, archive_write_data(pack->writer, block, size), error))
			return false;
	}
	return true;
}

bool pack_add_folder(Pack *pack, const char *name, const char *path, GError **error)
{
	g_autoptr(FTS) tree = fts_open((char *[]){ (char *)path, NULL },
				       FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	bool ok = tree || fail(error, "cannot read %s: %s", path, g_strerror(errno));

	for (const FTSENT *entry; ok && (entry = fts_read(tree));) {
		g_autofree char *inner =
			g_build_filename(name, entry->fts_path + strlen(path), NULL);

		if (entry->fts_info == FTS_F)
			ok = pack_add_file(pack, inner, entry->fts_path, error);
		else if (entry->fts_info == FTS_D)
			ok = write_header(pack, inner, entry->fts_statp, error);
		else if (entry->fts_errno)
			ok = fail(error, "cannot read %s: %s", entry->fts_path,
				  g_strerror(entry->fts_errno));
	}
	return ok;
}

bool pack_finish(Pack *pack, uint64_t *bytes, GError **error)
{
	struct stat marker = { .st_mode = S_IFREG, .st_mtim = { pack->status.st_mtim.tv_sec, 0 } };

	if (!write_header(pack, ARCHIVE_MARKER_NAME, &marker, error) ||
	    !check_status(pack, archive_write_close(pack->writer), error))
		return false;
	*bytes = archive_filter_bytes(pack->writer, -1);
	if (pack->temp_path && (fsync(pack->file) != 0 || rename(pack->temp_path, pack->path) != 0))
		return fail_to_write(pack, errno, error);
	g_clear_pointer(&pack->temp_path, g_free);
	return output_file_finish() || fail_to_write(pack, errno, error);
}

void pack_free(Pack *pack)
{
	archive_write_free(pack->writer);
	if (pack->file >= 0 && pack->temp_path)
		unlink(pack->temp_path);
	if (pack->file >= 0)
		close(pack->file);
	g_hash_table_unref(pack->names);
	g_free(pack->temp_path);
	g_free(pack);
}
