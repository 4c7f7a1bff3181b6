#include "analysis/symbols/split-units.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

static const char *text_of(Dwarf_Die *unit, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr(unit, attribute, &value));
}

static const char *name_of(Dwarf_Die *unit)
{
	const char *name = text_of(unit, DW_AT_dwo_name);

	return name ? name : text_of(unit, DW_AT_GNU_dwo_name);
}

char *split_units_built_path(Dwarf_Die *unit)
{
	const char *name = name_of(unit);
	const char *folder = text_of(unit, DW_AT_comp_dir);

	return name ? g_build_filename(folder && name[0] != '/' ? folder : "", name, NULL) : NULL;
}

static Elf_Data *find_strings(Elf *elf, const char *member)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) && (header.sh_flags & SHF_STRINGS)
					 ? elf_getdata(section, NULL)
					 : NULL;

		if (data && (uintptr_t)member - (uintptr_t)data->d_buf < data->d_size)
			return data;
	}
	return NULL;
}

/*
 * libdw cannot be told where a unit's file is: it opens the name that the unit gives, once, and
 * checks the id. So for that moment it is shown a string section that has @path in place of @name.
 */
static bool redirect(Dwarf *dwarf, Dwarf_CU *unit, const char *name, const char *path)
{
	Elf_Data *strings = find_strings(dwarf_getelf(dwarf), name);
	Dwarf_Die split = { 0 };

	if (!strings)
		return false;

	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	size_t size = strlen(absolute) + 1;
	g_autofree char *stand_in = g_malloc0(strings->d_size + size);
	char *original = strings->d_buf;

	memcpy(stand_in + (name - original), absolute, size);
	strings->d_buf = stand_in;
	dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	strings->d_buf = original;
	return split.addr != NULL;
}

static char *find_moved(const char *name, uint64_t id, const char *beside, Store *store)
{
	g_autofree char *folder = g_path_get_dirname(beside);
	g_autofree char *base = g_path_get_basename(name);
	const char *names[] = { name, base };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = g_build_filename(folder, names[i], NULL);

		if (store_accepts_split(path, id))
			return g_steal_pointer(&path);
	}
	return store_find_split(store, id);
}

static char *link_unit(Dwarf *dwarf, Dwarf_Die *unit, const char *beside, Store *store)
{
	const char *name = name_of(unit);
	g_autofree char *built = split_units_built_path(unit);
	uint64_t id;

	if (!name || dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
		return NULL;

	if (built[0] == '/' && store_accepts_split(built, id))
		return g_steal_pointer(&built);

	g_autofree char *moved = find_moved(name, id, beside, store);

	return moved && redirect(dwarf, unit->cu, name, moved) ? g_steal_pointer(&moved) : NULL;
}

GPtrArray *split_units_link(Dwarf *dwarf, const char *path, Store *store, unsigned *missing)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
		if (type != DW_UT_skeleton || !die.addr)
			continue;

		char *file = link_unit(dwarf, &die, path, store);

		if (file)
			g_ptr_array_add(found, file);
		else
			++*missing;
	}
	return found;
}
