#include "analysis/source/source-path.h"

#include <string.h>
#include <sys/stat.h>

#include "analysis/source/source-text.h"
#include "analysis/writer/plain-text.h"

/* Says how well a typed path matches a recorded one, from worst to best. */
typedef enum {
	MATCH_NONE,
	MATCH_BASE_NAME, /* Only the base name is the same, which is not enough. */
	MATCH_SUFFIX,
	MATCH_COPY,
	MATCH_SAME_FILE,
} Match;

bool source_path_check_maps(char **maps, GError **error)
{
	for (; maps && *maps; maps++) {
		if (!strchr(*maps, '=') || **maps == '=')
			return fail_as(error, ERROR_USAGE,
				       "--source-map takes OLD=NEW, such as /build/src=., not '%s'",
				       *maps);
	}
	return true;
}

static const char *without_dot(const char *path)
{
	while (g_str_has_prefix(path, "./"))
		path += 2;
	return path;
}

/* Returns what follows @folder in @path, or NULL. */
static const char *path_below(const char *path, const char *folder)
{
	if (g_str_equal(folder = without_dot(folder), "."))
		folder = "";
	path = without_dot(path);

	size_t length = strlen(folder);

	if (length == 0)
		return g_path_is_absolute(path) ? NULL : path;
	length -= folder[length - 1] == '/';
	if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

char *source_path_map(const char *recorded, char **maps)
{
	const char *shortest = NULL;
	const char *folder = NULL;

	for (; maps && *maps; maps++) {
		const char *sign = strchr(*maps, '=');
		g_autofree char *old = g_strndup(*maps, sign - *maps);
		const char *rest = path_below(recorded, old);

		if (rest && (!shortest || rest >= shortest)) {
			shortest = rest;
			folder = sign[1] ? sign + 1 : ".";
		}
	}
	return shortest ? g_build_filename(folder, shortest, NULL) : g_strdup(recorded);
}

static bool is_same_file(const char *path, const char *other_path)
{
	struct stat one, other;

	return stat(path, &one) == 0 && stat(other_path, &other) == 0 &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool ends_in(const char *path, const char *suffix)
{
	suffix = without_dot(suffix);
	return g_str_equal(path, suffix) ||
	       (g_str_has_suffix(path, suffix) && path[strlen(path) - strlen(suffix) - 1] == '/');
}

static Match match(const char *typed, const char *recorded, const char *mapped)
{
	g_autofree char *whole = g_canonicalize_filename(typed, NULL);
	g_autofree char *base = g_path_get_basename(typed);
	bool exists = g_file_test(typed, G_FILE_TEST_EXISTS);

	if (is_same_file(typed, mapped) || is_same_file(typed, recorded))
		return MATCH_SAME_FILE;
	if (!ends_in(mapped, base))
		return MATCH_NONE;
	if (source_text_is_copy(typed, mapped))
		return MATCH_COPY;
	/* Both files exist and differ, so the typed one is not the one that was built. */
	if (exists && g_file_test(mapped, G_FILE_TEST_EXISTS))
		return MATCH_BASE_NAME;
	if (ends_in(recorded, typed) || ends_in(mapped, typed) || ends_in(whole, mapped))
		return MATCH_SUFFIX;
	return MATCH_BASE_NAME;
}

static char *format_list(const GPtrArray *paths)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < paths->len; i++) {
		g_autofree char *plain = plain_text(paths->pdata[i]);

		g_string_append_printf(text, "\n  %s", plain);
	}
	return g_string_free(text, false);
}

const char *source_path_find(const char *typed, const GPtrArray *recorded, char **maps,
			     char **readable, GError **error)
{
	g_autoptr(GPtrArray) best = g_ptr_array_new();
	Match best_match = MATCH_BASE_NAME;

	for (unsigned i = 0; i < recorded->len; i++) {
		g_autofree char *mapped = source_path_map(recorded->pdata[i], maps);
		Match found = match(typed, recorded->pdata[i], mapped);

		/* A path that is exactly the recorded one is never ambiguous. */
		if (g_str_equal(typed, recorded->pdata[i])) {
			*readable = g_steal_pointer(&mapped);
			return recorded->pdata[i];
		}
		if (found > best_match) {
			best_match = found;
			g_ptr_array_set_size(best, 0);
		}
		if (found == best_match)
			g_ptr_array_add(best, recorded->pdata[i]);
	}
	if (best->len == 0)
		return NULL;

	g_autofree char *paths = format_list(best);

	if (best_match == MATCH_BASE_NAME) {
		g_set_error(
			error, WEFT_ERROR, ERROR_FAILED,
			"%s has no cost; if it stands for a file below, say so with --source-map=OLD=NEW:%s",
			typed, paths);
		return NULL;
	}
	if (best->len > 1) {
		g_set_error(error, WEFT_ERROR, ERROR_FAILED, "%s is ambiguous; name one of:%s",
			    typed, paths);
		return NULL;
	}
	if (g_file_test(typed, G_FILE_TEST_EXISTS) && !is_same_file(typed, best->pdata[0]))
		*readable = g_strdup(typed);
	else
		*readable = source_path_map(best->pdata[0], maps);
	return best->pdata[0];
}
