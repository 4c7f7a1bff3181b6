#include "analysis/symbols/source-checksums.h"

#include <gelf.h>
#include <string.h>

#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/elf/cursor.h"
#include "analysis/symbols/elf/elf-file.h"

#define MD5_SIZE 16

static void skip_value(struct cursor *cursor, uint64_t form)
{
	switch (form) {
	case DW_FORM_string:
		while (cursor_byte(cursor))
			continue;
		break;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		cursor_take(cursor, cursor->offset_size);
		break;
	case DW_FORM_udata:
		cursor_number(cursor);
		break;
	case DW_FORM_data1:
		cursor_take(cursor, 1);
		break;
	case DW_FORM_data2:
		cursor_take(cursor, 2);
		break;
	case DW_FORM_data16:
		cursor_take(cursor, MD5_SIZE);
		break;
	default:
		cursor->at = NULL;
	}
}

/* A table of folders or of files: its columns, and then its rows. Adds a sum for each row. */
static void take_table(struct cursor *cursor, GPtrArray *sums)
{
	unsigned columns = cursor_byte(cursor);
	const struct cursor formats = *cursor;

	for (unsigned i = 0; i < 2 * columns; i++)
		cursor_number(cursor);
	for (uint64_t rows = cursor_number(cursor); rows && columns && cursor->at; rows--) {
		struct cursor format = formats;
		const uint8_t *sum = NULL;

		for (unsigned i = 0; i < columns; i++) {
			uint64_t content = cursor_number(&format);
			uint64_t form = cursor_number(&format);

			if (content == DW_LNCT_MD5 && form == DW_FORM_data16)
				sum = cursor_take(cursor, MD5_SIZE);
			else
				skip_value(cursor, form);
		}
		g_ptr_array_add(sums, (void *)sum);
	}
}

static void take_header(struct cursor *cursor, GPtrArray *sums)
{
	cursor_enter_unit(cursor);
	if (cursor_fixed(cursor, 2) != 5)
		return;
	/* Two sizes, the header's length, five parameters, and the lengths of the opcodes. */
	cursor_take(cursor, 2 + cursor->offset_size + 5);
	cursor_take(cursor, cursor_byte(cursor) - 1);
	take_table(cursor, sums);
	g_ptr_array_set_size(sums, 0);
	take_table(cursor, sums);
}

static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *die)
{
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, die, NULL);) {
		if (die->addr && dwarf_haspc(die, address) > 0)
			return true;
	}
	return false;
}

GPtrArray *source_checksums(Binary *binary, uint64_t address, const char *path)
{
	static const uint8_t no_sum[MD5_SIZE];
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) sums = g_ptr_array_new();
	g_autofree char *wanted = g_path_get_basename(path);
	Dwarf *dwarf = binary_dwarf(binary);
	Elf_Data *section =
		dwarf ? elf_file_debug_section(dwarf_getelf(dwarf), ".debug_line") : NULL;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (!section || !find_unit(dwarf, address, &unit) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return found;

	const uint8_t *bytes = section->d_buf;
	struct cursor cursor = { .at = bytes, .end = bytes + section->d_size };

	cursor_take(&cursor, die_number(&unit, DW_AT_stmt_list));
	take_header(&cursor, sums);
	for (unsigned i = 0; i < sums->len; i++) {
		const char *name = dwarf_filesrc(files, i, NULL, NULL);
		g_autofree char *base = name ? g_path_get_basename(name) : NULL;
		const uint8_t *sum = sums->pdata[i];

		if (sum && memcmp(sum, no_sum, MD5_SIZE) != 0 && g_strcmp0(base, wanted) == 0)
			g_ptr_array_add(found, elf_file_format_id(sum, MD5_SIZE));
	}
	return found;
}
