#include "analysis/symbols/dwarf/line-header.h"

#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/elf/elf-file.h"

#include <string.h>

/* The sections that the names in a table of version 5 may lie in. Either may be NULL. */
typedef struct {
	const Elf_Data *strings;
	const Elf_Data *line_strings;
} StringSections;

typedef struct {
	uint64_t number;
	const char *text;
	const uint8_t *md5;
} Value;

static Elf_Data *find_section(Dwarf_Die *unit, const char *name)
{
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
	g_autofree char *split_name = g_strconcat(name, ".dwo", NULL);

	return elf_file_debug_section(elf, name) ?: elf_file_debug_section(elf, split_name);
}

static struct cursor cursor_in(const Elf_Data *section, uint64_t offset)
{
	struct cursor cursor = { 0 };

	if (section) {
		cursor.at = section->d_buf;
		cursor.end = cursor.at + section->d_size;
	}
	cursor_take(&cursor, offset);
	return cursor;
}

bool line_header_read(LineHeader *header, Dwarf_Die *unit)
{
	struct cursor *code = &header->code;

	if (!dwarf_hasattr(unit, DW_AT_stmt_list))
		return false;
	*code = cursor_in(find_section(unit, ".debug_line"), die_number(unit, DW_AT_stmt_list));
	cursor_enter_unit(code);

	unsigned version = header->version = cursor_fixed(code, 2);

	/* Skip the sizes of an address and of a segment selector. */
	cursor_take(code, version >= 5 ? 2 : 0);

	uint64_t length = cursor_fixed(code, code->offset_size);
	struct cursor fields = *code;

	cursor_take(code, length);
	header->instruction_size = cursor_byte(&fields);
	/* Skip the number of operations in an instruction, and the default of is_stmt. */
	cursor_take(&fields, version >= 4 ? 2 : 1);
	header->line_base = (int8_t)cursor_byte(&fields);
	header->line_range = cursor_byte(&fields);
	header->opcode_base = cursor_byte(&fields);
	header->operand_counts = cursor_take(&fields, header->opcode_base - 1);
	header->tables = fields;
	return version >= 2 && version <= 5 && header->line_range && header->operand_counts;
}

/* Returns NULL if the string has no end. */
static const char *take_string(struct cursor *cursor)
{
	if (!cursor->at)
		return NULL;
	return (const char *)cursor_take(
		cursor, strnlen((const char *)cursor->at, cursor->end - cursor->at) + 1);
}

static Value take_value(struct cursor *cursor, uint64_t form, const StringSections *sections)
{
	struct cursor elsewhere;

	switch (form) {
	case DW_FORM_string:
		return (Value){ .text = take_string(cursor) };
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		elsewhere =
			cursor_in(form == DW_FORM_strp ? sections->strings : sections->line_strings,
				  cursor_fixed(cursor, cursor->offset_size));
		return (Value){ .text = take_string(&elsewhere) };
	case DW_FORM_udata:
		return (Value){ .number = cursor_number(cursor) };
	case DW_FORM_data1:
		return (Value){ .number = cursor_fixed(cursor, 1) };
	case DW_FORM_data2:
		return (Value){ .number = cursor_fixed(cursor, 2) };
	case DW_FORM_data4:
		return (Value){ .number = cursor_fixed(cursor, 4) };
	case DW_FORM_data8:
		return (Value){ .number = cursor_fixed(cursor, 8) };
	case DW_FORM_data16:
		return (Value){ .md5 = cursor_take(cursor, MD5_SIZE) };
	case DW_FORM_block:
		cursor_take(cursor, cursor_number(cursor));
		return (Value){ 0 };
	default:
		cursor->at = NULL;
		return (Value){ 0 };
	}
}

static const char *folder_at(const GArray *folders, uint64_t index)
{
	return index < folders->len ? g_array_index(folders, LineFile, index).name : NULL;
}

/* In version 5, each of the two tables has the formats of its columns, and then its rows. */
static void read_table(struct cursor *cursor, const StringSections *sections, const GArray *folders,
		       GArray *entries)
{
	unsigned columns = cursor_byte(cursor);
	const struct cursor formats = *cursor;

	for (unsigned i = 0; i < 2 * columns; i++)
		cursor_number(cursor);
	for (uint64_t rows = cursor_number(cursor); rows && columns && cursor->at; rows--) {
		struct cursor format = formats;
		LineFile entry = { 0 };

		for (unsigned i = 0; i < columns; i++) {
			uint64_t content = cursor_number(&format);
			Value value = take_value(cursor, cursor_number(&format), sections);

			if (content == DW_LNCT_path)
				entry.name = value.text;
			else if (content == DW_LNCT_directory_index)
				entry.folder = folder_at(folders, value.number);
			else if (content == DW_LNCT_MD5)
				entry.md5 = value.md5;
		}
		g_array_append_val(entries, entry);
	}
}

/* Before version 5, folder 0 is the unit's own, and file 0 does not exist. */
static void read_old_tables(struct cursor *cursor, Dwarf_Die *unit, GArray *folders, GArray *files)
{
	LineFile entry = { .name = die_string(unit, DW_AT_comp_dir) };

	do
		g_array_append_val(folders, entry);
	while ((entry.name = take_string(cursor)) && *entry.name);
	g_array_set_size(files, 1);
	while ((entry.name = take_string(cursor)) && *entry.name) {
		entry.folder = folder_at(folders, cursor_number(cursor));
		/* Skip the file's time and size. */
		cursor_number(cursor);
		cursor_number(cursor);
		g_array_append_val(files, entry);
	}
}

GArray *line_header_files(Dwarf_Die *unit)
{
	g_autoptr(GArray) folders = g_array_new(false, true, sizeof(LineFile));
	GArray *files = g_array_new(false, true, sizeof(LineFile));
	LineHeader header;

	if (!line_header_read(&header, unit))
		return files;
	if (header.version < 5) {
		read_old_tables(&header.tables, unit, folders, files);
		return files;
	}

	StringSections sections = { find_section(unit, ".debug_str"),
				    find_section(unit, ".debug_line_str") };

	read_table(&header.tables, &sections, folders, folders);
	read_table(&header.tables, &sections, folders, files);
	return files;
}
