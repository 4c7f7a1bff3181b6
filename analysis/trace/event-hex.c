/*
 * Defines event_hex(). It is not in event.c, because the fuzzer replaces that file and needs this.
 */
#include "analysis/trace/event.h"

#define HEX_BYTES_MAX 64

char *event_hex(const Event *event, const char *field)
{
	uint64_t bytes[HEX_BYTES_MAX];
	size_t count = event_numbers(event, field, bytes, G_N_ELEMENTS(bytes));
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%02x", (uint8_t)bytes[i]);
	return g_string_free(text, false);
}
