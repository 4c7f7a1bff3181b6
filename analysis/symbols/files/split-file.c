#include "analysis/symbols/files/split-file.h"

#include "analysis/symbols/elf/elf-copy.h"

#include <dwarf.h>

#define STRINGS ".debug_str.dwo"

static bool is_split_section(const char *name)
{
	return g_str_has_suffix(name, ".dwo") || g_str_equal(name, ".debug_cu_index");
}

static void add_unit(SplitFile *file, uint64_t id, uint64_t row)
{
	g_hash_table_insert(file->units, g_memdup2(&id, sizeof id), GSIZE_TO_POINTER(row));
}

static void read_index(SplitFile *file, const Elf_Data *section)
{
	const uint8_t *bytes = section->d_buf;
	struct cursor ids = { .at = bytes, .end = bytes + section->d_size };
	PackageIndex *index = &file->index;

	index->version = cursor_fixed(&ids, 4);
	index->columns = cursor_fixed(&ids, 4);
	index->rows = cursor_fixed(&ids, 4);

	uint64_t slots = cursor_fixed(&ids, 4);

	index->table = ids;
	cursor_take(&index->table, slots * 8);

	struct cursor rows = index->table;

	cursor_take(&index->table, slots * 4);
	/* There are only eight kinds of section, so an index with more columns is corrupt. */
	for (uint64_t i = 0; i < slots && index->table.at && index->columns <= 8; i++) {
		uint64_t id = cursor_fixed(&ids, 8);
		uint64_t row = cursor_fixed(&rows, 4);

		if (row > 0 && row <= index->rows)
			add_unit(file, id, row);
	}
}

static void read_units(SplitFile *file)
{
	g_autoptr(Dwarf) dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	Dwarf_CU *unit = NULL;
	uint64_t id;
	uint8_t type;

	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL) == 0) {
		if (type == DW_UT_split_compile &&
		    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0)
			add_unit(file, id, 1);
	}
}

static int copy_split_sections(Elf *elf)
{
	ElfCopy *copy = elf_copy_new(elf);

	elf_copy_add_sections(copy, is_split_section);
	return elf_copy_finish(copy);
}

SplitFile *split_file_open(const char *path)
{
	g_autoptr(Elf) elf = elf_file_open_any(path);

	if (!elf || !elf_file_section(elf, ".debug_info.dwo"))
		return NULL;

	bool is_plain = !elf_file_section(elf, ".debug_info") && !elf_copy_has_zstd(elf);
	Elf *readable = is_plain ? elf_file_ref(elf) : elf_file_take_fd(copy_split_sections(elf));

	if (!readable)
		return NULL;

	SplitFile *file = g_new0(SplitFile, 1);

	file->path = g_strdup(path);
	file->elf = readable;
	file->units = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);

	const Elf_Data *index = elf_file_debug_section(file->elf, ".debug_cu_index");

	if (index)
		read_index(file, index);
	else
		read_units(file);
	file->is_plain = is_plain && !index;
	return file;
}

void split_file_free(SplitFile *file)
{
	g_hash_table_unref(file->units);
	elf_end(file->elf);
	g_free(file->path);
	g_free(file);
}

bool split_file_is_package(const SplitFile *file)
{
	return file->index.columns > 0;
}

bool split_file_has(const SplitFile *file, uint64_t unit_id)
{
	return g_hash_table_contains(file->units, &unit_id);
}

/* Row 0 has the kinds of the sections. The rows of offsets follow, and then the rows of sizes. */
static uint64_t cell_at(const PackageIndex *index, uint64_t row, uint64_t column)
{
	struct cursor cell = index->table;

	cursor_take(&cell, (row * index->columns + column) * 4);
	return cursor_fixed(&cell, 4);
}

/* Returns NULL for the sections that weft does not need, such as locations and macros. */
static const char *section_of_kind(const PackageIndex *index, uint64_t kind)
{
	switch (kind) {
	case DW_SECT_INFO:
		return ".debug_info.dwo";
	case DW_SECT_ABBREV:
		return ".debug_abbrev.dwo";
	case DW_SECT_LINE:
		return ".debug_line.dwo";
	case DW_SECT_STR_OFFSETS:
		return ".debug_str_offsets.dwo";
	case DW_SECT_RNGLISTS:
		/* The GNU format, which came before DWARF 5, has macros under this number. */
		return index->version == 5 ? ".debug_rnglists.dwo" : NULL;
	default:
		return NULL;
	}
}

int split_file_extract(const SplitFile *file, uint64_t unit_id)
{
	if (!split_file_is_package(file))
		return copy_split_sections(file->elf);

	const PackageIndex *index = &file->index;
	uint64_t row = GPOINTER_TO_SIZE(g_hash_table_lookup(file->units, &unit_id));
	const Elf_Data *strings = elf_file_debug_section(file->elf, STRINGS);
	ElfCopy *copy = elf_copy_new(file->elf);

	for (uint64_t column = 0; column < index->columns; column++) {
		const char *name = section_of_kind(index, cell_at(index, 0, column));
		const Elf_Data *data = name ? elf_file_debug_section(file->elf, name) : NULL;
		uint64_t offset = cell_at(index, row, column);
		uint64_t size = cell_at(index, index->rows + row, column);

		if (data && offset + size <= data->d_size)
			elf_copy_add(copy, name, (char *)data->d_buf + offset, size);
	}
	if (strings)
		elf_copy_add(copy, STRINGS, NULL, strings->d_size);
	return elf_copy_finish(copy);
}

void split_file_share_strings(const SplitFile *file, Dwarf *extract)
{
	const Elf_Data *strings = elf_file_debug_section(file->elf, STRINGS);
	Elf_Data *hole = elf_file_debug_section(dwarf_getelf(extract), STRINGS);

	/* libdw checked only the hole for a final NUL, so check the real strings here. */
	if (split_file_is_package(file) && strings && hole && hole->d_size == strings->d_size &&
	    ((char *)strings->d_buf)[strings->d_size - 1] == '\0')
		elf_file_replace_section(dwarf_getelf(extract), STRINGS, strings->d_buf);
}
