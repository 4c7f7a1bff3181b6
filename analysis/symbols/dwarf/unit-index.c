#include "analysis/symbols/dwarf/unit-index.h"

#include "analysis/for-each.h"
#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/elf/cursor.h"
#include "analysis/symbols/elf/elf-file.h"
#include "analysis/symbols/elf/range-map.h"

/* The pages of the units that were passed over are released after this many. */
#define RELEASE_INTERVAL 512

struct UnitIndex {
	Dwarf *dwarf;
	uint64_t code_start;
	RangeMap *listed; /* What .debug_aranges says. Its values are the units' offsets, plus 1. */
	GArray *all;      /* This and @scanned are NULL until they are needed. */
	RangeMap *scanned; /* Its values point into @all. */
	Dwarf_CU *reached; /* The last unit that reach_unit() has had libdw read, or NULL. */
	Dwarf_Off reached_offset;
	unsigned passed;
};

/* libdw gets to a unit only through those before it, which would all stay resident. */
static void pass_unit(UnitIndex *index)
{
	if (++index->passed % RELEASE_INTERVAL)
		return;
	elf_file_release_section(dwarf_getelf(index->dwarf), ".debug_info");
	elf_file_release_section(dwarf_getelf(index->dwarf), ".debug_abbrev");
}

static void reach_unit(UnitIndex *index, Dwarf_Off offset)
{
	Dwarf_Die die;

	while (index->reached_offset < offset &&
	       dwarf_get_units(index->dwarf, index->reached, &index->reached, NULL, NULL, &die,
			       NULL) == 0) {
		if (die.addr)
			index->reached_offset = dwarf_dieoffset(&die);
		pass_unit(index);
	}
}

/* libdw opens the .dwo file of a split unit by itself, and would block on a FIFO. */
static bool split_file_may_block(Dwarf_Die *unit)
{
	g_autofree char *path = die_split_path(unit);

	return path && elf_file_is_special(path);
}

static bool is_usable(Dwarf_Die *unit)
{
	uint8_t type;

	if (!unit->addr || dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0)
		return false;
	return type == DW_UT_compile || type == DW_UT_partial ||
	       (type == DW_UT_skeleton && !split_file_may_block(unit));
}

/* Advances *@unit, which starts as NULL. Returns false at the end. */
static bool next_usable(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *die)
{
	while (dwarf_get_units(dwarf, *unit, unit, NULL, NULL, die, NULL) == 0) {
		if (is_usable(die))
			return true;
	}
	return false;
}

/* dwarf_getaranges() would sort the ranges, and so lose the order of the units. */
static void read_ranges_of_unit(UnitIndex *index, struct cursor set, const uint8_t *start)
{
	unsigned version = cursor_fixed(&set, 2);
	uint64_t unit = cursor_fixed(&set, set.offset_size);
	size_t address_size = cursor_byte(&set);
	size_t segment_size = cursor_byte(&set);

	if (!set.at || version != 2 || !address_size || segment_size)
		return;
	cursor_take(&set, (size_t)(start - set.at) % (2 * address_size));
	while (set.at && set.at < set.end) {
		uint64_t address = cursor_fixed(&set, address_size);
		uint64_t length = cursor_fixed(&set, address_size);

		if (address >= index->code_start)
			range_map_add(index->listed, address, address + length,
				      GSIZE_TO_POINTER(unit + 1));
	}
}

static void read_aranges(UnitIndex *index)
{
	const Elf_Data *data = elf_file_debug_section(dwarf_getelf(index->dwarf), ".debug_aranges");
	const uint8_t *end = data ? (const uint8_t *)data->d_buf + data->d_size : NULL;

	for (const uint8_t *start = data ? data->d_buf : NULL; start != end;) {
		struct cursor set = { .at = start, .end = end };

		cursor_enter_unit(&set);
		read_ranges_of_unit(index, set, start);
		start = set.end;
	}
}

UnitIndex *unit_index_new(Dwarf *dwarf, uint64_t code_start)
{
	Dwarf_CU *unit = NULL;

	if (!next_usable(dwarf, &unit, &(Dwarf_Die){ 0 }))
		return NULL;

	UnitIndex *index = g_new(UnitIndex, 1);

	*index = (UnitIndex){ dwarf, code_start, .listed = range_map_new() };
	read_aranges(index);
	return index;
}

void unit_index_free(UnitIndex *index)
{
	range_map_free(index->scanned);
	g_clear_pointer(&index->all, g_array_unref);
	range_map_free(index->listed);
	g_free(index);
}

const GArray *unit_index_all(UnitIndex *index)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (index->all)
		return index->all;
	index->all = g_array_new(false, false, sizeof die);
	while (next_usable(index->dwarf, &unit, &die)) {
		g_array_append_val(index->all, die);
		pass_unit(index);
	}
	return index->all;
}

static void scan_units(UnitIndex *index)
{
	const GArray *all = unit_index_all(index);
	Dwarf_Addr base, start, end;

	index->scanned = range_map_new();
	for_each_element(Dwarf_Die *, unit, all) {
		for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
			if (start >= index->code_start)
				range_map_add(index->scanned, start, end, unit);
		}
		pass_unit(index);
	}
}

static bool find_listed(UnitIndex *index, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_Off offset = GPOINTER_TO_SIZE(range_map_find(index->listed, address));
	size_t header_size;

	if (!offset--)
		return false;
	reach_unit(index, offset);
	return dwarf_nextcu(index->dwarf, offset, &(Dwarf_Off){ 0 }, &header_size, NULL, NULL,
			    NULL) == 0 &&
	       dwarf_offdie(index->dwarf, offset + header_size, unit) && is_usable(unit);
}

bool unit_index_find(UnitIndex *index, uint64_t address, Dwarf_Die *unit)
{
	if (find_listed(index, address, unit))
		return true;
	if (!index->scanned)
		scan_units(index);

	const Dwarf_Die *found = range_map_find(index->scanned, address);

	if (found)
		*unit = *found;
	return found != NULL;
}
