#include "analysis/export/plain.h"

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
