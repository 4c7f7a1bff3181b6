#include "analysis/symbols/jit-code.h"

#include <string.h>

#include "analysis/symbols/binary.h"
#include "analysis/symbols/names/jit-name.h"

/* A list of alternatives ends in this once it is too long. */
#define MORE " or ..."
#define ALTERNATIVES_LENGTH_MAX 200

Binary *jit_code_binary(Symbols *symbols)
{
	Binary *jit = symbols_binary(symbols, "[jit]", "");

	if (!jit->jit_addresses) {
		jit->jit_addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		jit->opened = true;
	}
	return jit;
}

bool binary_is_jit(const Binary *binary)
{
	return binary && binary->jit_addresses;
}

static uint32_t add_place(Binary *jit, const CodePlace *place)
{
	char *key = g_strdup_printf("%s\n%s\n%u", place->signature, place->file ? place->file : "",
				    place->line);
	uint32_t address = GPOINTER_TO_UINT(g_hash_table_lookup(jit->jit_addresses, key));

	if (address) {
		g_free(key);
		return address;
	}
	address = g_hash_table_size(jit->jit_addresses) + 1;
	g_hash_table_insert(jit->jit_addresses, key, GUINT_TO_POINTER(address));
	g_hash_table_insert(
		jit->places, GUINT_TO_POINTER(address),
		g_array_append_vals(g_array_new(false, false, sizeof *place), place, 1));
	return address;
}

uint32_t jit_code_add(Binary *jit, const char *name)
{
	CodePlace place = jit_name_parse(jit->strings, name);

	return add_place(jit, &place);
}

uint32_t jit_code_either(Binary *jit, uint32_t first, uint32_t second)
{
	size_t count;
	const char *known = binary_code_at(jit, first, &count)->function;
	const char *other = binary_code_at(jit, second, &count)->function;
	g_auto(GStrv) alternatives = g_strsplit(known, " or ", 0);

	if (first == second || g_strv_contains((const char *const *)alternatives, other) ||
	    g_str_has_suffix(known, MORE))
		return first;

	g_autofree char *both = strlen(known) > ALTERNATIVES_LENGTH_MAX
					? g_strconcat(known, MORE, NULL)
					: g_strconcat(known, " or ", other, NULL);
	const char *name = g_string_chunk_insert_const(jit->strings, both);

	return add_place(jit, &(CodePlace){ name, name, .origin = CODE_SCRIPT });
}
