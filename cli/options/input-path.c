#include "cli/options/input-path.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/archive/layout.h"
#include "cli/archive/unpack.h"
#include "cli/root/lending.h"
#include "cli/root/output-file.h"
#include "cli/root/unprivileged.h"

struct entry {
	InputPath named;
	char *given;
	SafePath opened; /* Only for root, and until it has been lent. */
	bool is_packed;
	bool is_scratch; /* Its path is a folder that it was unpacked to. */
};

static GPtrArray *entries;
static GPtrArray *symbol_folders;

static bool is_archive(const char *path)
{
	g_autofree char *marker = g_build_filename(path, LAYOUT_MARKER, NULL);

	return g_file_test(marker, G_FILE_TEST_EXISTS) || unpack_is_archive(path);
}

/* If @given does not exist but begins with an archive's path, returns the length of that. */
static size_t measure_name(const char *given)
{
	g_autofree char *start = g_strdup(given);

	for (char *slash; !g_file_test(start, G_FILE_TEST_EXISTS) && (slash = strrchr(start, '/'));)
		*slash = '\0';
	return *start && is_archive(start) ? strlen(start) : strlen(given);
}

static bool unpack_entry(struct entry *entry, GError **error)
{
	char *folder = unpack(entry->named.path, error);

	if (!folder) {
		g_prefix_error(error, "cannot unpack %s: ", entry->named.name);
		return false;
	}
	g_free(entry->named.path);
	entry->named.path = folder;
	entry->is_packed = false;
	entry->is_scratch = true;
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
	InputPath *named = &entry->named;
	size_t length = measure_name(given);
	const char *part = given + length + strspn(given + length, "/");

	*entry = (struct entry){ .given = g_strdup(given), .opened = SAFE_PATH_NONE };
	g_ptr_array_add(entries, entry);
	named->name = g_strndup(given, length);
	named->part = *part ? g_strdup(part) : NULL;
	if (credentials_are_roots() && !open_existing(&entry->opened, named->name, error))
		return false;
	named->path =
		entry->opened.file >= 0 ? safe_path_of(entry->opened.file) : g_strdup(named->name);
	entry->is_packed = unpack_is_archive(named->path);
	named->is_trace = entry->is_packed || g_file_test(named->path, G_FILE_TEST_IS_DIR);
	if (named->is_trace && !entry->is_packed)
		named->writers = active_writer_find(named->path, named->name);
	return true;
}

/* An archive of root's says whose processes it has. Another user's is unpacked as that user. */
static bool find_users(struct entry *entry, Users *users, GError **error)
{
	if (entry->is_packed && entry->opened.status.st_uid == 0 && !unpack_entry(entry, error))
		return false;
	if (entry->named.is_trace)
		users_find(users, entry->named.path);
	return true;
}

static bool lend_entry(struct entry *entry, uid_t reader, GError **error)
{
	InputPath *named = &entry->named;
	g_autofree char *before = g_steal_pointer(&named->path);

	if (entry->is_scratch)
		named->path = reader ? lend_scratch(before, error) : g_steal_pointer(&before);
	else if (reader)
		named->path = lend_to(reader, &entry->opened, error);
	else
		named->path = lend_as_is(entry->opened.file);
	safe_path_clear(&entry->opened);
	if (!named->path)
		g_prefix_error(error, "cannot read %s: ", named->name);
	return named->path;
}

static bool add_symbols(const char *folder, bool lends, GError **error)
{
	g_auto(SafePath) opened = SAFE_PATH_NONE;

	if (lends && !open_existing(&opened, folder, error))
		return false;
	g_ptr_array_add(symbol_folders, lends ? lend_as_is(opened.file) : g_strdup(folder));
	return true;
}

/* Chooses the reader for the entries from @first on, and opens what it would not be allowed to. */
static bool prepare_as_root(unsigned first, Users *users, Credentials *reader, GError **error)
{
	for (unsigned i = first; i < entries->len; i++) {
		if (!find_users(entries->pdata[i], users, error))
			return false;
	}
	if (!users_choose_reader(users, reader, error))
		return false;
	for (unsigned i = first; i < entries->len; i++) {
		if (!lend_entry(entries->pdata[i], reader->uid, error))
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
	if (!unprivileged_begin(reader, users, symbol_folders, error))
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
	bool is_root = credentials_are_roots();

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
			return &entry->named;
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
		const InputPath *named = &((const struct entry *)entries->pdata[i])->named;

		if (!named->path || g_str_equal(named->path, named->name))
			continue;

		g_autofree char *path = g_regex_escape_string(named->path, -1);
		g_autofree char *pattern =
			g_strconcat(path, "(?![0-9])(/" LAYOUT_TRACES "/[0-9]+)?", NULL);
		g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
		char *restored =
			regex ? g_regex_replace_literal(regex, text, -1, 0, named->name, 0, NULL)
			      : NULL;

		if (restored) {
			g_free(text);
			text = restored;
		}
	}
	return text;
}
