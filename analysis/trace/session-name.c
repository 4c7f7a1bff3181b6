#include "analysis/trace/session-name.h"

#include <string.h>
#include <unistd.h>

/* A relay adds a date to the name, and the result must fit in a file name of 255 bytes. */
#define LABELS_SIZE_MAX 200

#define KEY_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

static bool is_label(const char *text)
{
	size_t length = strspn(text, KEY_CHARACTERS);

	return length && text[length] == '=' && text[length + 1];
}

bool labels_check(const char *const *labels, GError **error)
{
	for (; labels && *labels; labels++) {
		if (!is_label(*labels))
			return fail_as(
				error, ERROR_USAGE,
				"a label is KEY=VALUE, such as service=shop, not '%s'; a key "
				"has only letters, digits and the signs _ - .",
				*labels);
	}
	return true;
}

static const char *labels_find(const char *const *labels, const char *key)
{
	for (; labels && *labels; labels++) {
		if (g_str_has_prefix(*labels, key) && (*labels)[strlen(key)] == '=')
			return *labels + strlen(key) + 1;
	}
	return NULL;
}

/* The result needs no quotes in a shell, and is safe as a folder's name. */
static void append_label(GString *text, const char *label)
{
	g_string_append_c(text, ',');
	g_string_append_uri_escaped(text, label, "=", false);
	g_string_replace(text, "..", ".%2E", 0);
}

char *session_name_new(const char *const *labels, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!labels_check(labels, error))
		return NULL;
	for (; labels && *labels; labels++) {
		g_autofree char *key = g_strndup(*labels, strcspn(*labels, "="));

		if (labels_find(labels + 1, key)) {
			g_set_error(error, WEFT_ERROR, ERROR_USAGE, "the label %s is given twice",
				    key);
			return NULL;
		}
		append_label(text, *labels);
	}
	if (text->len <= LABELS_SIZE_MAX)
		return g_strdup_printf("weft-%d-%08x%s", getpid(), g_random_int(), text->str);
	g_set_error(error, WEFT_ERROR, ERROR_USAGE,
		    "the labels take %zu bytes, and LTTng has room for %d; a byte that is no "
		    "letter, digit or one of _ - . takes three",
		    text->len, LABELS_SIZE_MAX);
	return NULL;
}

bool session_name_is_own(const char *name)
{
	return g_regex_match_simple("^weft-[0-9]+-[0-9a-f]{8}(,|$)", name, G_REGEX_RAW, 0);
}

char *session_name_split(const char *name, GStrv *labels)
{
	g_autoptr(GStrvBuilder) found = g_strv_builder_new();
	g_auto(GStrv) parts = g_strsplit(name, ",", -1);

	for (size_t i = 1; parts[0] && parts[i]; i++) {
		g_autofree char *label = g_uri_unescape_string(parts[i], NULL);
		g_autofree char *valid = g_utf8_make_valid(label ?: "", -1);

		if (is_label(valid))
			g_strv_builder_add(found, valid);
	}
	*labels = g_strv_builder_end(found);
	return g_utf8_make_valid(**labels ? parts[0] : name, -1);
}
