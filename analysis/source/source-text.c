#include "analysis/source/source-text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/symbols/dwarf/line-table.h"
#include "analysis/writer/plain-text.h"

#define SOURCE_MIB_MAX 64
#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns why @path must not be read, or NULL. It comes from a binary, and may lead anywhere. */
static const char *check_readable(const char *path, struct stat *status)
{
	if (stat(path, status) != 0)
		return g_strerror(errno);
	if (!S_ISREG(status->st_mode))
		return "it is not a regular file";
	if (status->st_size > SOURCE_MIB_MAX << 20)
		return "it is larger than " G_STRINGIFY(SOURCE_MIB_MAX) " MiB";
	return NULL;
}

static GString *read_bytes(const char *path, const char **reason)
{
	g_autofree char *bytes = NULL;
	struct stat status;
	size_t size = 0;

	*reason = check_readable(path, &status);
	/* Files in /proc that block look regular, but have no size. */
	if (!*reason && status.st_size && !g_file_get_contents(path, &bytes, &size, NULL))
		*reason = g_strerror(errno);
	return *reason ? NULL : g_string_new_len(bytes, (gssize)size);
}

/* Replaces each line end by @line_end. Compilers accept CR LF, LF and a lone CR alike. */
static GString *with_line_ends(const GString *bytes, const char *line_end)
{
	GString *result = g_string_sized_new(bytes->len);

	for (size_t i = 0; i < bytes->len; i++) {
		if (bytes->str[i] != '\r' && bytes->str[i] != '\n')
			g_string_append_c(result, bytes->str[i]);
		else if (bytes->str[i] == '\n' || bytes->str[i + 1] != '\n')
			g_string_append(result, line_end);
	}
	return result;
}

static char *expand_tabs(const char *text)
{
	g_auto(GStrv) pieces = g_strsplit(text, "\t", -1);
	GString *line = g_string_new(NULL);
	size_t column = 0;

	for (char **piece = pieces; *piece; piece++) {
		g_autofree char *plain = plain_text(*piece);

		g_string_append(line, plain);
		for (const char *at = plain; *at; at = g_utf8_next_char(at)) {
			gunichar character = g_utf8_get_char(at);

			column += !g_unichar_iszerowidth(character) + g_unichar_iswide(character);
		}
		if (piece[1]) {
			int blanks = TAB_WIDTH - (int)(column % TAB_WIDTH);

			g_string_append_printf(line, "%*s", blanks, "");
			column += blanks;
		}
	}
	return g_string_free(line, false);
}

/* A line that is not UTF-8 is read as Latin-1, in which every byte is valid. */
static char *decode_line(const char *bytes, size_t size)
{
	g_autoptr(GString) raw = g_string_sized_new(size);
	g_autoptr(GString) latin = g_string_new(NULL);

	for (size_t i = 0; i < size; i++) {
		if (bytes[i])
			g_string_append_c(raw, bytes[i]);
		else
			g_string_append(raw, "\\x00");
	}
	if (g_utf8_validate(raw->str, -1, NULL))
		return expand_tabs(raw->str);
	for (size_t i = 0; i < raw->len; i++)
		g_string_append_unichar(latin, (unsigned char)raw->str[i]);
	return expand_tabs(latin->str);
}

static void split_lines(const GString *bytes, GPtrArray *lines)
{
	g_autoptr(GString) text = with_line_ends(bytes, "\n");
	const char *end = text->str + text->len;
	const char *at = text->str;

	if (g_str_has_prefix(at, BYTE_ORDER_MARK))
		at += strlen(BYTE_ORDER_MARK);
	while (at < end) {
		const char *line_end = memchr(at, '\n', end - at);
		size_t size = (line_end ? line_end : end) - at;

		g_ptr_array_add(lines, decode_line(at, size));
		at += size + 1;
	}
}

static bool md5_is_among(const GString *bytes, GPtrArray *checksums)
{
	g_autofree char *checksum =
		g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)bytes->str, bytes->len);

	return g_ptr_array_find_with_equal_func(checksums, checksum, g_str_equal, NULL);
}

/* The user's checkout may have other line ends than the one that was built. */
static bool has_checksum(const GString *bytes, GPtrArray *checksums)
{
	g_autoptr(GString) with_lf = with_line_ends(bytes, "\n");
	g_autoptr(GString) with_crlf = with_line_ends(bytes, "\r\n");

	return md5_is_among(bytes, checksums) || md5_is_among(with_lf, checksums) ||
	       md5_is_among(with_crlf, checksums);
}

/* Returns false if either file is missing. */
static bool is_newer(const char *path, const char *other_path)
{
	struct stat one, other;

	if (stat(path, &one) != 0 || stat(other_path, &other) != 0)
		return false;
	if (one.st_mtim.tv_sec != other.st_mtim.tv_sec)
		return one.st_mtim.tv_sec > other.st_mtim.tv_sec;
	return one.st_mtim.tv_nsec > other.st_mtim.tv_nsec;
}

static void set_changed(SourceText *text, const char *module, const char *evidence)
{
	text->state = SOURCE_CHANGED;
	text->trouble = g_strdup_printf("%s has changed since %s was built: %s", text->path, module,
					evidence);
}

static void check_state(SourceText *text, const GString *bytes, const FileCosts *file)
{
	const Frame *frame = file->frame;
	const LineCost *last = file->lines->pdata[file->lines->len - 1];
	const char *binary = binary_found_at(frame->binary);
	g_autoptr(GPtrArray) checksums =
		line_table_checksums(binary_dwarf(frame->binary), frame->address, file->path);

	text->state = SOURCE_LIKELY;
	if (checksums->len && has_checksum(bytes, checksums)) {
		text->state = SOURCE_VERIFIED;
	} else if (checksums->len) {
		set_changed(text, frame->module, "its checksum differs");
	} else if (last->line > text->lines->len) {
		g_autofree char *evidence = g_strdup_printf("it has no line %u", last->line);

		set_changed(text, frame->module, evidence);
	} else if (!g_str_equal(text->path, file->path) && is_newer(binary, file->path)) {
		/* The original has not changed since the build, so compare the copy with it. */
		if (!source_text_is_copy(text->path, file->path))
			set_changed(text, frame->module, "it differs from the original");
	} else if (is_newer(text->path, binary)) {
		text->state = SOURCE_NEWER;
		text->trouble = g_strdup_printf(
			"%s is newer than %s: if it has changed, costs may stand beside the wrong lines",
			text->path, frame->module);
	}
}

SourceText *source_text_read(const FileCosts *file, const char *path)
{
	SourceText *text = g_new0(SourceText, 1);
	const char *reason;

	text->path = g_strdup(path);
	text->lines = g_ptr_array_new_with_free_func(g_free);

	g_autoptr(GString) bytes = read_bytes(text->path, &reason);

	if (bytes) {
		split_lines(bytes, text->lines);
		check_state(text, bytes, file);
	} else {
		text->state = SOURCE_MISSING;
		text->trouble = g_strdup_printf("cannot read %s: %s", text->path, reason);
	}
	return text;
}

void source_text_free(SourceText *text)
{
	g_ptr_array_unref(text->lines);
	g_free(text->trouble);
	g_free(text->path);
	g_free(text);
}

const char *source_state_name(SourceState state)
{
	static const char *const names[] = {
		[SOURCE_VERIFIED] = "verified", [SOURCE_LIKELY] = "likely",
		[SOURCE_NEWER] = "newer",       [SOURCE_CHANGED] = "changed",
		[SOURCE_MISSING] = "missing",
	};

	return names[state];
}

bool source_text_is_copy(const char *path, const char *other_path)
{
	const char *reason;
	g_autoptr(GString) one = read_bytes(path, &reason);
	g_autoptr(GString) other = read_bytes(other_path, &reason);
	g_autoptr(GString) lines = one ? with_line_ends(one, "\n") : NULL;
	g_autoptr(GString) other_lines = other ? with_line_ends(other, "\n") : NULL;

	return lines && other_lines && g_string_equal(lines, other_lines);
}
