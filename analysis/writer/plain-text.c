#include "analysis/writer/plain-text.h"

#include <string.h>

#define DOTS "..."

char *plain_text(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *plain = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);
		GUnicodeType type = g_unichar_type(character);

		if (type == G_UNICODE_CONTROL)
			g_string_append_printf(plain, "\\x%02x", character);
		else if (type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
			 type == G_UNICODE_PARAGRAPH_SEPARATOR)
			g_string_append_printf(plain, "\\u%04x", character);
		else
			g_string_append_unichar(plain, character);
	}
	return g_string_free(plain, FALSE);
}

int plain_character_width(const char *at)
{
	gunichar character = g_utf8_get_char(at);

	return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

long plain_width(const char *plain)
{
	long width = 0;

	for (; *plain; plain = g_utf8_next_char(plain))
		width += plain_character_width(plain);
	return width;
}

/* The end is kept because it says most: a function's own name and line, or a file's name. */
char *plain_fit(const char *plain, long width)
{
	if (plain_width(plain) <= width)
		return g_strdup(plain);

	long room = MAX(width - (long)strlen(DOTS), 0);
	const char *cut = plain;
	const char *end = plain + strlen(plain);

	for (long half = room / 2; room - plain_character_width(cut) >= half;
	     cut = g_utf8_next_char(cut))
		room -= plain_character_width(cut);
	while (plain_character_width(g_utf8_prev_char(end)) <= room) {
		end = g_utf8_prev_char(end);
		room -= plain_character_width(end);
	}
	return g_strdup_printf("%.*s" DOTS "%s", (int)(cut - plain), plain, end);
}
