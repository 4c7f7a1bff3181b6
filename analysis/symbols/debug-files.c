#include "analysis/symbols/debug-files.h"

#include "analysis/symbols/elf-file.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
	Elf *elf;
	int found_fd; /* The first that was handed to libdwfl, or -1. */
	struct stat found_status;
} Search;

static bool is_special_in(const char *folder, const char *name)
{
	static const char *const subfolders[] = { ".", ".debug", ".dwz", ".debug/.dwz" };
	g_autofree char *base = g_path_get_basename(name);

	for (size_t i = 0; i < G_N_ELEMENTS(subfolders); i++) {
		g_autofree char *whole = g_build_filename(folder, subfolders[i], name, NULL);
		g_autofree char *last = g_build_filename(folder, subfolders[i], base, NULL);

		if (elf_file_is_special(whole) || elf_file_is_special(last))
			return true;
	}
	return false;
}

static bool is_special_beside(const char *path, const char *link)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *base = g_path_get_basename(path);
	g_autofree char *guess = g_strconcat(base, ".debug", NULL);

	if (link)
		return is_special_in(folder, link);
	return is_special_in(folder, guess) || is_special_in(folder, base);
}

/*
 * elfutils opens whatever has the name that it looks for, and would wait for ever on a FIFO.
 * Folders of the system are trusted; those near @path, and the name in @link, are not.
 */
static bool search_may_block(const char *path, const char *link)
{
	g_autofree char *real_path = realpath(path, NULL);
	g_autofree char *rooted = link ? g_build_filename("/", link, NULL) : NULL;

	/* From a folder of the system, ".." leads to the root at worst. */
	if (link && strchr(link, '/') && elf_file_is_special(rooted))
		return true;
	return is_special_beside(path, link) || (real_path && is_special_beside(real_path, link));
}

static int find_elf(Dwfl_Module *module G_GNUC_UNUSED, void **data, const char *path,
		    Dwarf_Addr base G_GNUC_UNUSED, char **found_path, Elf **elf)
{
	const Search *search = *data;

	/* The file whose build id was checked, not what the path may name by now. */
	*elf = elf_file_keep(search->elf);
	*found_path = *elf ? strdup(path) : NULL;
	return -1;
}

static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word crc, char **found_path)
{
	Search *search = *data;
	int fd;

	if (path && !search_may_block(path, link))
		fd = dwfl_standard_find_debuginfo(module, data, name, base, path, link, crc,
						  found_path);
	else
		fd = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, crc,
						  found_path);

	if (search->found_fd < 0 && fd >= 0 && fstat(fd, &search->found_status) == 0)
		search->found_fd = fd;
	return fd;
}

/* dwfl_end() leaves the debug file's descriptor open if, and only if, its Elf lives on. */
static void close_leftover(const Search *search)
{
	struct stat status;

	if (search->found_fd >= 0 && fstat(search->found_fd, &status) == 0 &&
	    status.st_dev == search->found_status.st_dev &&
	    status.st_ino == search->found_status.st_ino)
		close(search->found_fd);
}

/* The copy shares the mapping, and the sections that were already decompressed. */
static Dwarf *copy_dwarf(Dwarf *dwarf)
{
	Elf *elf = elf_file_keep(dwarf_getelf(dwarf));
	Dwarf *copy = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (!copy)
		elf_end(elf);
	return copy;
}

static void free_copy(Dwarf *copy)
{
	Elf *elf = dwarf_getelf(copy);

	dwarf_end(copy);
	elf_end(elf);
}

static bool has_build_id(Dwarf *dwarf, const void *expected, ssize_t size)
{
	const void *actual;

	return size > 0 && dwelf_elf_gnu_build_id(dwarf_getelf(dwarf), &actual) == size &&
	       memcmp(actual, expected, size) == 0;
}

/* Returns false if @dwarf needs a shared file that cannot be had. */
static bool keep_shared(DebugFiles *files, Dwarf *dwarf, const char *path)
{
	const char *link;
	const void *build_id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &build_id);

	if (size == 0)
		return true;
	if (size < 0 || search_may_block(path, link))
		return false;

	/* Where libdwfl found no match, libdw takes any file of the right name. */
	Dwarf *shared = dwarf_getalt(dwarf);
	if (!shared || !has_build_id(shared, build_id, size) ||
	    dwelf_dwarf_gnu_debugaltlink(shared, &link, &build_id) != 0)
		return false;

	files->shared = copy_dwarf(shared);
	return files->shared != NULL;
}

static void keep_dwarf(DebugFiles *files, Dwfl_Module *module, const char *path)
{
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
	const char *debug_path = NULL;

	dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_path);
	if (!dwarf || !keep_shared(files, dwarf, debug_path ? debug_path : path))
		return;

	files->dwarf = copy_dwarf(dwarf);
	if (files->dwarf && files->shared)
		dwarf_setalt(files->dwarf, files->shared);
}

void debug_files_init(DebugFiles *files, Elf *elf, const char *path)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = find_elf,
		.find_debuginfo = find_debug_file,
	};
	Search search = { .elf = elf, .found_fd = -1 };
	Dwfl *session = dwfl_begin(&callbacks);
	uint64_t start = elf_file_first_address(elf);

	/* Nothing is looked up by address in the session, so the module's extent is of no matter.
	 */
	Dwfl_Module *module = session ? dwfl_report_module(session, path, start, start + 1) : NULL;

	*files = (DebugFiles){ 0 };
	if (module) {
		void **data;

		dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
		*data = &search;
		dwfl_report_end(session, NULL, NULL);
		keep_dwarf(files, module, path);
	}
	files->symbols = symbol_table_new(module);
	dwfl_end(session);
	close_leftover(&search);
}

void debug_files_deinit(DebugFiles *files)
{
	g_clear_pointer(&files->dwarf, free_copy);
	g_clear_pointer(&files->shared, free_copy);
	g_clear_pointer(&files->symbols, symbol_table_free);
}
