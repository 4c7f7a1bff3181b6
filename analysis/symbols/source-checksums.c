#include "analysis/symbols/source-checksums.h"

#include <gelf.h>
#include <string.h>

#include "analysis/symbols/die.h"
#include "analysis/symbols/elf-file.h"

#define MD5_SIZE 16

/* Once @at is NULL the header has proved to be corrupt, and everything reads as zero. */
struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	size_t offset_size;
};

static const uint8_t *take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	cursor->at = start && size <= (uint64_t)(cursor->end - start) ? start + size : NULL;
	return cursor->at ? start : NULL;
}

static uint8_t take_byte(struct cursor *cursor)
{
	const uint8_t *byte = take(cursor, 1);

	return byte ? *byte : 0;
}

static uint64_t take_number(struct cursor *cursor)
{
	uint64_t number = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = take_byte(cursor);
		number |= (uint64_t)(byte & 0x7f) << shift;
	}
	return number;
}

static void skip_value(struct cursor *cursor, uint64_t form)
{
	switch (form) {
	case DW_FORM_string:
		while (take_byte(cursor))
			continue;
		break;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		take(cursor, cursor->offset_size);
		break;
	case DW_FORM_udata:
		take_number(cursor);
		break;
	case DW_FORM_data1:
		take(cursor, 1);
		break;
	case DW_FORM_data2:
		take(cursor, 2);
		break;
	case DW_FORM_data16:
		take(cursor, MD5_SIZE);
		break;
	default:
		cursor->at = NULL;
	}
}

/* A table of folders or of files: its columns, and then its rows. Adds a sum for each row. */
static void take_table(struct cursor *cursor, GPtrArray *sums)
{
	unsigned columns = take_byte(cursor);
	const struct cursor formats = *cursor;

	for (unsigned i = 0; i < 2 * columns; i++)
		take_number(cursor);
	for (uint64_t rows = take_number(cursor); rows && columns && cursor->at; rows--) {
		struct cursor format = formats;
		const uint8_t *sum = NULL;

		for (unsigned i = 0; i < columns; i++) {
			uint64_t content = take_number(&format);
			uint64_t form = take_number(&format);

			if (content == DW_LNCT_MD5 && form == DW_FORM_data16)
				sum = take(cursor, MD5_SIZE);
			else
				skip_value(cursor, form);
		}
		g_ptr_array_add(sums, (void *)sum);
	}
}

static void take_header(struct cursor *cursor, GPtrArray *sums)
{
	const uint8_t *length = take(cursor, 4);
	bool is_long = length && memcmp(length, "\xff\xff\xff\xff", 4) == 0;

	cursor->offset_size = is_long ? 8 : 4;
	take(cursor, is_long ? 8 : 0);

	const uint8_t *version = take(cursor, 2);

	if (!version || version[0] != 5 || version[1] != 0)
		return;
	/* Two sizes, the header's length, five parameters, and the lengths of the opcodes. */
	take(cursor, 2 + cursor->offset_size + 5);
	take(cursor, take_byte(cursor) - 1);
	take_table(cursor, sums);
	g_ptr_array_set_size(sums, 0);
	take_table(cursor, sums);
}

/* libdw has decompressed it. */
static Elf_Data *line_section(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (g_strcmp0(elf_strptr(elf, names, header.sh_name), ".debug_line") == 0)
			return elf_getdata(section, NULL);
	}
	return NULL;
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
	Elf_Data *section = dwarf ? line_section(dwarf_getelf(dwarf)) : NULL;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (!section || !section->d_buf || !find_unit(dwarf, address, &unit) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return found;

	const uint8_t *bytes = section->d_buf;
	struct cursor cursor = { .at = bytes, .end = bytes + section->d_size };

	take(&cursor, die_number(&unit, DW_AT_stmt_list));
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
