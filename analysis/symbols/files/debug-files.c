#include "analysis/symbols/files/debug-files.h"

#include "analysis/symbols/elf/elf-copy.h"
#include "analysis/symbols/files/debug-link.h"
#include "analysis/symbols/files/plain-dwarf.h"
#include "analysis/symbols/files/split-units.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What libdwfl's callbacks need. */
typedef struct {
	Elf *elf;
	const char *separate;
} Sources;

static char *find_separate(Elf *elf, const char *path, Locator *locator)
{
	g_autofree char *build_id = elf_file_build_id(elf);

	return locator_find(locator, build_id, NEED_DWARF) ?: debug_link_find(elf, path) ?:
	       locator_download(build_id, NEED_DWARF) ?:
	       locator_find(locator, build_id, NEED_SYMBOLS);
}

static int give_binary(Dwfl_Module *module G_GNUC_UNUSED, void **data, const char *path,
		       Dwarf_Addr base G_GNUC_UNUSED, char **found_path, Elf **elf)
{
	const Sources *sources = *data;

	/* Use the file whose build id was checked. The path may name another one by now. */
	*elf = elf_file_ref(sources->elf);
	*found_path = *elf ? strdup(path) : NULL;
	return -1;
}

static int give_separate(Dwfl_Module *module G_GNUC_UNUSED, void **data,
			 const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
			 const char *path G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
			 GElf_Word crc G_GNUC_UNUSED, char **found_path G_GNUC_UNUSED)
{
	const Sources *sources = *data;

	return sources->separate
		       ? open(sources->separate, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
		       : -1;
}

/* @link is the path that dwz was given, which is often relative to the file at @path. */
static char *find_shared(Locator *locator, const char *path, const char *link, const char *build_id)
{
	g_autofree char *real_path = realpath(path, NULL);
	g_autofree char *folder = g_path_get_dirname(real_path ? real_path : path);
	g_autofree char *base = g_path_get_basename(link);
	const char *guesses[][3] = { { link[0] == '/' ? "/" : folder, ".", link },
				     { folder, ".", base },
				     { folder, ".dwz", base } };

	for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++) {
		g_autofree char *guess =
			g_build_filename(guesses[i][0], guesses[i][1], guesses[i][2], NULL);

		if (locator_accepts(guess, build_id, NEED_DWARF))
			return g_steal_pointer(&guess);
	}

	char *found = locator_find(locator, build_id, NEED_DWARF);

	return found ? found : locator_download(build_id, NEED_DWARF);
}

/* Returns false if @dwarf needs a shared file that cannot be found or used. */
static bool load_shared(DebugFiles *files, Dwarf *dwarf, const char *path, Locator *locator)
{
	const char *link;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &bytes);

	if (size <= 0)
		return size == 0;

	g_autofree char *build_id = elf_file_format_id(bytes, size);
	g_autofree char *found = find_shared(locator, path, link, build_id);
	g_autoptr(Elf) elf = found ? elf_file_open_any(found) : NULL;

	files->shared = plain_dwarf_open(elf, found);
	/* Refuse a file with a link of its own, which libdw would follow without our checks. */
	if (!files->shared || dwelf_dwarf_gnu_debugaltlink(files->shared, &link, &bytes) != 0) {
		g_clear_pointer(&files->shared, plain_dwarf_close);
		files->paths.missing++;
		return false;
	}
	files->paths.shared = g_steal_pointer(&found);
	return true;
}

/* Returns NULL if @elf has no DWARF at all. */
static char *explain_unreadable(Elf *elf)
{
	Elf_Scn *section = elf ? elf_file_section(elf, ".debug_info") : NULL;

	if (!section)
		return NULL;
	if (elf_copy_has_zstd(elf))
		return g_strdup("its zstd sections could not be decompressed");
	if (!elf_file_section_data(section))
		return g_strdup_printf("elfutils %s cannot decompress it", dwfl_version(NULL));
	return g_strdup_printf("elfutils %s finds it damaged, or of an unknown version",
			       dwfl_version(NULL));
}

static bool has_units(Dwarf *dwarf)
{
	Dwarf_CU *unit;
	Dwarf_Die die;

	return dwarf && dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, &die, NULL) == 0 &&
	       die.addr;
}

static void load_dwarf(DebugFiles *files, Elf *binary, const char *path, Locator *locator)
{
	bool is_separate = files->paths.separate && !elf_file_section(binary, ".debug_info");
	const char *own_path = is_separate ? files->paths.separate : path;
	g_autoptr(Elf) elf = is_separate ? elf_file_open_any(own_path) : elf_file_ref(binary);

	files->dwarf = plain_dwarf_open(elf, own_path);
	if (!has_units(files->dwarf))
		files->paths.unreadable = explain_unreadable(elf);
	if (!has_units(files->dwarf) || !load_shared(files, files->dwarf, own_path, locator)) {
		g_clear_pointer(&files->dwarf, plain_dwarf_close);
		return;
	}
	if (files->shared)
		dwarf_setalt(files->dwarf, files->shared);
	files->packages = split_units_link(files->dwarf, path, own_path, locator, &files->paths);
}

void debug_files_init(DebugFiles *files, Elf *elf, const char *path, Locator *locator)
{
	*files = (DebugFiles){ 0 };
	files->paths.linked = g_strdup(dwelf_elf_gnu_debuglink(elf, &(GElf_Word){ 0 }));
	if (!elf_file_section(elf, ".debug_info") || !elf_file_section(elf, ".symtab"))
		files->paths.separate = find_separate(elf, path, locator);
	load_dwarf(files, elf, path, locator);
}

void debug_files_read_symbols(DebugFiles *files, Elf *elf, const char *path)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = give_binary,
		.find_debuginfo = give_separate,
	};
	Sources sources = { elf, files->paths.separate };
	Dwfl *session = dwfl_begin(&callbacks);
	uint64_t start = elf_file_first_address(elf);

	/* Nothing is looked up by address in the session, so any extent will do. */
	Dwfl_Module *module = session ? dwfl_report_module(session, path, start, start + 1) : NULL;

	if (module) {
		void **data;

		dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
		*data = &sources;
		dwfl_report_end(session, NULL, NULL);
	}
	files->symbols = symbol_table_new(module);
	dwfl_end(session);
}

void debug_files_deinit(DebugFiles *files)
{
	g_clear_pointer(&files->dwarf, plain_dwarf_close);
	g_clear_pointer(&files->shared, plain_dwarf_close);
	g_clear_pointer(&files->packages, g_ptr_array_unref);
	g_clear_pointer(&files->paths.linked, g_free);
	g_clear_pointer(&files->paths.unreadable, g_free);
	g_clear_pointer(&files->symbols, symbol_table_free);
	g_clear_pointer(&files->paths.separate, g_free);
	g_clear_pointer(&files->paths.shared, g_free);
	g_clear_pointer(&files->paths.split, g_ptr_array_unref);
}
