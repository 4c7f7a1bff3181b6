#include "cli/options/input-path.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/archive/layout.h"
#include "cli/archive/unpack.h"
#include "privileges/drop-root.h"
#include "privileges/output-file.h"
#include "privileges/read-access.h"

struct entry {
	InputPath input;
	char *given;
	SafePath opened;  /* Only root uses this, until the reader has been given access. */
	bool is_packed;   /* It is an archive that has not been unpacked yet. */
	bool is_unpacked; /* Its path is the temporary folder that it was unpacked to. */
};

static GPtrArray *entries;
static GPtrArray *symbol_folders;

static bool is_archive(const char *path)
{
	g_autofree char *marker = g_build_filename(path, ARCHIVE_MARKER_NAME, NULL);

	return g_file_test(marker, G_FILE_TEST_EXISTS) || unpack_is_archive(path);
}

/* If @given leads into an archive, returns the length of the archive's path, else its own. */
static size_t name_length(const char *given)
{
	g_autofree char *start = g_strdup(given);

	for (char *slash; !g_file_test(start, G_FILE_TEST_EXISTS) && (slash = strrchr(start, '/'));)
		*slash = '\0';
	return *start && is_archive(start) ? strlen(start) : strlen(given);
}

static bool unpack_entry(struct entry *entry, GError **error)
{
	char *folder = unpack(entry->input.path, error);

	if (!folder) {
		g_prefix_error(error, "cannot unpack %s: ", entry->input.name);
		return false;
	}
	g_free(entry->input.path);
	entry->input.path = folder;
	entry->is_packed = false;
	entry->is_unpacked = true;
	return true;
}

static bool open_existing(SafePath *opened, const char *name, GError **error)
{
	if (safe_path_resolve(opened, name, false, error) &&
	    (opened->file >= 0 || fail(error, "%s", g_strerror(ENOENT))))
		return true;
	g_prefix_error(error, "cannot read %s: ", name);
	return false;
}

static bool add_entry(const char *given, GError **error)
{
	struct entry *entry = g_new(struct entry, 1);
	InputPath *input = &entry->input;
	size_t length = name_length(given);
	const char *subfolder = given + length + strspn(given + length, "/");

	*entry = (struct entry){ .given = g_strdup(given), .opened = SAFE_PATH_NONE };
	g_ptr_array_add(entries, entry);
	input->name = g_strndup(given, length);
	input->subfolder = *subfolder ? g_strdup(subfolder) : NULL;
	if (credentials_are_root() && !open_existing(&entry->opened, input->name, error))
		return false;
	input->path =
		entry->opened.file >= 0 ? safe_path_of(entry->opened.file) : g_strdup(input->name);
	entry->is_packed = unpack_is_archive(input->path);
	input->is_trace = entry->is_packed || g_file_test(input->path, G_FILE_TEST_IS_DIR);
	if (input->is_trace && !entry->is_packed)
		input->writer = active_writer_find(input->path, input->name);
	return true;
}

/*
 * An archive that root owns is unpacked now, to find out whose processes it has. Another user's
 * archive is unpacked later, as that user.
 */
static bool find_users(struct entry *entry, Users *users, GError **error)
{
	if (entry->is_packed && entry->opened.status.st_uid == 0 && !unpack_entry(entry, error))
		return false;
	if (entry->input.is_trace)
		users_find(users, entry->input.path);
	return true;
}

/* Replaces the entry's path with one that @reader can use after root has been given up. */
static bool grant_access(struct entry *entry, uid_t reader, GError **error)
{
	InputPath *input = &entry->input;
	g_autofree char *old_path = g_steal_pointer(&input->path);

	if (entry->is_unpacked)
		input->path = reader ? read_access_to_temp_folder(old_path, error)
				     : g_steal_pointer(&old_path);
	else if (reader)
		input->path = read_access_grant(reader, &entry->opened, error);
	else
		input->path = read_access_by_descriptor(entry->opened.file);
	safe_path_clear(&entry->opened);
	if (!input->path)
		g_prefix_error(error, "cannot read %s: ", input->name);
	return input->path;
}

static bool add_symbols(const char *folder, bool open_as_root, GError **error)
{
	g_auto(SafePath) opened = SAFE_PATH_NONE;

	if (open_as_root && !open_existing(&opened, folder, error))
		return false;
	g_ptr_array_add(symbol_folders,
			open_as_root ? read_access_by_descriptor(opened.file) : g_strdup(folder));
	return true;
}

/* Chooses the user who reads the entries from @first on, and gives that user access to them. */
static bool prepare_as_root(unsigned first, Users *users, Credentials *reader, GError **error)
{
	for (unsigned i = first; i < entries->len; i++) {
		if (!find_users(entries->pdata[i], users, error))
			return false;
	}
	if (!users_choose_reader(users, reader, error))
		return false;
	for (unsigned i = first; i < entries->len; i++) {
		if (!grant_access(entries->pdata[i], reader->uid, error))
			return false;
	}
	return true;
}

static bool become_reader(const Credentials *reader, const Users *users, const char *const *symbols,
			  GError **error)
{
	unsigned first = symbol_folders->len;

	for (unsigned i = 0; symbols && symbols[i]; i++) {
		if (!add_symbols(symbols[i], reader->uid != 0, error))
			return false;
	}
	if (!drop_root(reader, users, symbol_folders, error))
		return false;
	for (unsigned i = 0; symbols && symbols[i]; i++) {
		if (access(symbol_folders->pdata[first + i], R_OK) != 0)
			return fail(error, "--symbols: cannot read %s: %s", symbols[i],
				    g_strerror(errno));
	}
	return true;
}

bool input_path_open_all(const char *const *traces, const char *const *symbols, const char *output,
			 GError **error)
{
	g_autoptr(Users) users = users_new();
	Credentials reader = { 0 };

	if (!entries) {
		entries = g_ptr_array_new();
		symbol_folders = g_ptr_array_new();
	}

	unsigned first = entries->len;
	bool is_root = credentials_are_root();

	for (; *traces; traces++) {
		if (!input_path_find(*traces) && !add_entry(*traces, error))
			return false;
	}
	if (is_root && output && !g_str_equal(output, "-") && !output_file_open(output, error))
		return false;
	if (entries->len == first)
		return true;
	if ((is_root && !prepare_as_root(first, users, &reader, error)) ||
	    !become_reader(&reader, users, symbols, error))
		return false;
	for (unsigned i = first; i < entries->len; i++) {
		struct entry *entry = entries->pdata[i];

		if (entry->is_packed && !unpack_entry(entry, error))
			return false;
	}
	return true;
}

const InputPath *input_path_find(const char *name)
{
	for (unsigned i = 0; entries && i < entries->len; i++) {
		const struct entry *entry = entries->pdata[i];

		if (g_str_equal(entry->given, name))
			return &entry->input;
	}
	return NULL;
}

const GPtrArray *input_path_symbol_folders(void)
{
	return symbol_folders;
}

char *input_path_restore_names(const char *message)
{
	char *text = g_strdup(message);

	for (unsigned i = 0; entries && i < entries->len; i++) {
		const InputPath *input = &((const struct entry *)entries->pdata[i])->input;

		if (!input->path || g_str_equal(input->path, input->name))
			continue;

		g_autofree char *path = g_regex_escape_string(input->path, -1);
		g_autofree char *pattern =
			g_strconcat(path, "(?![0-9])(/" LAYOUT_TRACES "/[0-9]+)?", NULL);
		g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
		char *restored =
			regex ? g_regex_replace_literal(regex, text, -1, 0, input->name, 0, NULL)
			      : NULL;

		if (restored) {
			g_free(text);
			text = restored;
		}
	}
	return text;
}
