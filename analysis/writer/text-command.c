#include "analysis/writer/text-command.h"

#include <stdbool.h>
#include <string.h>

#include "analysis/writer/plain-text.h"

#define UNQUOTED G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_"
#define CONTINUATION " \\"

/* Quotes the first @size bytes of @word. What a terminal would act on is spelled out, in $'...'. */
static char *quote(const char *word, size_t size)
{
	g_autofree char *piece = g_strndup(word, size);
	g_autofree char *plain = plain_text(piece);

	if (size && !piece[strspn(piece, UNQUOTED)])
		return g_steal_pointer(&piece);
	if (g_str_equal(plain, piece))
		return g_shell_quote(piece);

	GString *escaped = g_string_new("$'");

	for (size_t i = 0; i < size; i++) {
		if (strchr(UNQUOTED, piece[i]))
			g_string_append_c(escaped, piece[i]);
		else
			g_string_append_printf(escaped, "\\%03o", (guchar)piece[i]);
	}
	return g_string_free(g_string_append_c(escaped, '\''), false);
}

static long quoted_width(const char *word, size_t size)
{
	g_autofree char *quoted = quote(word, size);

	return plain_width(quoted);
}

/* Returns how many bytes of @word fit in @width. That is one character at least. */
static size_t fitting_size(const char *word, long width)
{
	size_t size = 0;

	while (word[size]) {
		size_t next = g_utf8_get_char_validated(word + size, -1) < (gunichar)-2
				      ? (size_t)(g_utf8_next_char(word + size) - word)
				      : size + 1;

		if (size && quoted_width(word, next) > width)
			break;
		size = next;
	}
	return size;
}

/* Appends a word at the start of a line, and returns the width of its last line. */
static long append_word(GString *text, const char *word, long width)
{
	for (;;) {
		size_t size = quoted_width(word, strlen(word)) <= width ? strlen(word)
									: fitting_size(word, width);
		g_autofree char *quoted = quote(word, size);

		g_string_append(text, quoted);
		word += size;
		if (!*word)
			return plain_width(quoted);
		g_string_append(text, "\\\n");
	}
}

char *command_format(const char *const *words, long width, int indent)
{
	GString *text = g_string_new(NULL);
	long column = 0;

	for (size_t i = 0; words[i]; i++) {
		long room = width - (words[i + 1] ? (long)strlen(CONTINUATION) : 0);

		if (i && column + 1 + quoted_width(words[i], strlen(words[i])) <= room) {
			g_string_append_c(text, ' ');
			column += 1 + append_word(text, words[i], room);
			continue;
		}
		if (i)
			g_string_append_printf(text, CONTINUATION "\n%*s", indent, "");
		column = append_word(text, words[i], width - (long)strlen(CONTINUATION));
	}
	return g_string_free(text, false);
}
