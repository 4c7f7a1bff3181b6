#include "analysis/symbols/files/split-units.h"

#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/files/split-file.h"

#include <string.h>
#include <unistd.h>

typedef struct {
	Dwarf *dwarf;
	const char *binary_path;
	const char *debug_path;
	Locator *locator;
	DebugPaths *paths;
	GPtrArray *packages;
} Search;

/* Returns the name of the section that holds this string. */
static const char *find_strings(Elf *elf, const char *string)
{
	static const char *const names[] = { ".debug_str", ".debug_line_str" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		Elf_Data *data = elf_file_debug_section(elf, names[i]);

		if (data && (uintptr_t)string - (uintptr_t)data->d_buf < data->d_size)
			return names[i];
	}
	return NULL;
}

/*
 * libdw cannot be told where a unit's file is. It opens the name that the unit gives, once, and
 * checks the id. So during that one call the string section is replaced by one that has @path at
 * the offset of @name. Returns the Dwarf that libdw opened, or NULL.
 */
static Dwarf *redirect(Dwarf *dwarf, Dwarf_CU *unit, const char *name, const char *path)
{
	Elf *elf = dwarf_getelf(dwarf);
	const char *section = find_strings(elf, name);
	Dwarf_Die split = { 0 };

	if (!section)
		return NULL;

	const Elf_Data *strings = elf_file_debug_section(elf, section);
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	size_t size = strlen(absolute) + 1;
	g_autofree char *replacement = g_malloc0(strings->d_size + size);
	char *original = strings->d_buf;

	memcpy(replacement + (name - original), absolute, size);
	elf_file_replace_section(elf, section, replacement);
	dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	elf_file_replace_section(elf, section, original);
	return split.addr ? dwarf_cu_getdwarf(split.cu) : NULL;
}

static SplitFile *open_with_unit(char *path, uint64_t id)
{
	g_autofree char *owned = path;
	g_autoptr(SplitFile) file = owned ? split_file_open(owned) : NULL;

	return file && split_file_has(file, id) ? g_steal_pointer(&file) : NULL;
}

/* The package of "server", and of its debug file "server.debug", is "server.dwp". */
static char *package_of(const char *path)
{
	size_t length = strlen(path) - (g_str_has_suffix(path, ".debug") ? strlen(".debug") : 0);

	return g_strdup_printf("%.*s.dwp", (int)length, path);
}

static SplitFile *find_file(const Search *search, Dwarf_Die *unit, uint64_t id)
{
	g_autofree char *built = die_split_path(unit);
	g_autofree char *folder = g_path_get_dirname(search->debug_path);
	g_autofree char *base = g_path_get_basename(die_split_name(unit));
	SplitFile *file = built[0] == '/' ? open_with_unit(g_steal_pointer(&built), id) : NULL;

	if (!file)
		file = open_with_unit(package_of(search->binary_path), id);
	if (!file)
		file = open_with_unit(package_of(search->debug_path), id);
	if (!file)
		file = open_with_unit(g_build_filename(folder, die_split_name(unit), NULL), id);
	if (!file)
		file = open_with_unit(g_build_filename(folder, base, NULL), id);
	return file ? file : open_with_unit(locator_find_split(search->locator, id), id);
}

static bool link_from(const Search *search, Dwarf_Die *unit, const SplitFile *file, uint64_t id)
{
	g_autofree char *built = die_split_path(unit);

	if (file->is_plain)
		return (built[0] == '/' && g_str_equal(built, file->path)) ||
		       redirect(search->dwarf, unit->cu, die_split_name(unit), file->path);

	int fd = split_file_extract(file, id);

	if (fd < 0)
		return false;

	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	Dwarf *extract = redirect(search->dwarf, unit->cu, die_split_name(unit), path);

	close(fd);
	if (extract)
		split_file_share_strings(file, extract);
	return extract != NULL;
}

static bool link_unit(Search *search, Dwarf_Die *unit)
{
	GPtrArray *packages = search->packages;
	uint64_t id;

	if (!die_split_name(unit) ||
	    dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
		return false;
	for (unsigned i = 0; i < packages->len; i++) {
		if (split_file_has(packages->pdata[i], id))
			return link_from(search, unit, packages->pdata[i], id);
	}

	g_autoptr(SplitFile) file = find_file(search, unit, id);

	if (!file || !link_from(search, unit, file, id))
		return false;
	g_ptr_array_add(search->paths->split, g_strdup(file->path));
	if (split_file_is_package(file))
		g_ptr_array_add(packages, g_steal_pointer(&file));
	return true;
}

GPtrArray *split_units_link(Dwarf *dwarf, const char *binary_path, const char *debug_path,
			    Locator *locator, DebugPaths *paths)
{
	GPtrArray *packages = g_ptr_array_new_with_free_func((GDestroyNotify)split_file_free);
	Search search = { dwarf, binary_path, debug_path, locator, paths, packages };
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	paths->split = g_ptr_array_new_with_free_func(g_free);
	/* Split units keep their addresses in this section, so a file without it has none. */
	if (!elf_file_section(dwarf_getelf(dwarf), ".debug_addr"))
		return packages;
	while (dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
		if (type == DW_UT_skeleton && die.addr && !link_unit(&search, &die))
			paths->missing++;
	}
	return packages;
}
