#include "analysis/symbols/files/debug-files.h"

#include "analysis/symbols/elf/elf-copy.h"
#include "analysis/symbols/files/split-units.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
	Elf *elf;
	Locator *locator;
	bool has_searched;
	char *found_path;
	int found_fd; /* The descriptor that was given to libdwfl, or -1. */
	struct stat found_status;
} Search;

static bool is_special_in(const char *folder, const char *name)
{
	static const char *const subfolders[] = { ".", ".debug" };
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
 * elfutils opens any file that has the name that it looks for, and would block for ever on a FIFO.
 * The system's folders are trusted. The folders near @path and the name in @link are not.
 */
static bool search_may_block(const char *path, const char *link)
{
	g_autofree char *real_path = realpath(path, NULL);
	g_autofree char *rooted = link ? g_build_filename("/", link, NULL) : NULL;

	/* A link with ".." can climb from a system folder, at worst to the root. */
	if (link && strchr(link, '/') && elf_file_is_special(rooted))
		return true;
	return is_special_beside(path, link) || (real_path && is_special_beside(real_path, link));
}

static int find_elf(Dwfl_Module *module G_GNUC_UNUSED, void **data, const char *path,
		    Dwarf_Addr base G_GNUC_UNUSED, char **found_path, Elf **elf)
{
	const Search *search = *data;

	/* Use the file whose build id was checked. The path may name another one by now. */
	*elf = elf_file_ref(search->elf);
	*found_path = *elf ? strdup(path) : NULL;
	return -1;
}

static int open_located(Search *search, const char *build_id, LocatorNeed need)
{
	g_free(search->found_path);
	search->found_path = locator_find(search->locator, build_id, need);

	const char *path = search->found_path;

	return path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
}

/* libdwfl neither checks the build id of a download nor gives its path, so this does both. */
static bool accept_file(Search *search, int fd, const char *build_id)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (!elf || (*build_id && !elf_file_has_build_id(elf, build_id)) ||
	    fstat(fd, &search->found_status) != 0)
		return false;
	search->found_fd = fd;
	if (!search->found_path)
		search->found_path = g_file_read_link(link, NULL);
	return true;
}

static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word crc, char **found_path)
{
	Search *search = *data;
	GElf_Word own_crc;

	/* Any link but the binary's own is to dwz's shared file, which load_shared() finds. */
	if (search->has_searched ||
	    g_strcmp0(link, dwelf_elf_gnu_debuglink(search->elf, &own_crc)) != 0)
		return -1;
	search->has_searched = true;

	g_autofree char *build_id = elf_file_build_id(search->elf);
	int fd = open_located(search, build_id, NEED_DWARF);

	if (fd < 0 && path && !search_may_block(path, link)) {
		g_clear_pointer(&search->found_path, g_free);
		fd = dwfl_standard_find_debuginfo(module, data, name, base, path, link, crc,
						  found_path);
	}
	if (fd < 0)
		fd = open_located(search, build_id, NEED_SYMBOLS);
	if (fd >= 0 && accept_file(search, fd, build_id))
		return fd;
	if (fd >= 0)
		close(fd);
	g_clear_pointer(&search->found_path, g_free);
	return -1;
}

/*
 * dwfl_end() leaves the debug file's descriptor open only if its Elf is still referenced. The inode
 * shows whether the number still stands for that file.
 */
static void close_found_fd(const Search *search)
{
	struct stat status;

	if (search->found_fd >= 0 && fstat(search->found_fd, &status) == 0 &&
	    status.st_dev == search->found_status.st_dev &&
	    status.st_ino == search->found_status.st_ino)
		close(search->found_fd);
}

/* Returns NULL on failure. The result shares the mapping of @elf, and its decompressed sections. */
static Dwarf *open_dwarf(Elf *elf)
{
	Elf *kept = elf_copy_without_zstd(elf);
	Dwarf *dwarf = kept ? dwarf_begin_elf(kept, DWARF_C_READ, NULL) : NULL;

	if (!dwarf)
		elf_end(kept);
	return dwarf;
}

static void close_dwarf(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);

	dwarf_end(dwarf);
	elf_end(elf);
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

	files->shared = open_dwarf(elf);
	/* Refuse a file with a link of its own, which libdw would follow without our checks. */
	if (!files->shared || dwelf_dwarf_gnu_debugaltlink(files->shared, &link, &bytes) != 0) {
		g_clear_pointer(&files->shared, close_dwarf);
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

static void load_dwarf(DebugFiles *files, Dwfl_Module *module, const char *path, Search *search)
{
	Dwarf_Addr bias;
	Dwarf *found = dwfl_module_getdwarf(module, &bias);
	const char *own_path = search->found_path ? search->found_path : path;
	/* If libdwfl found no DWARF, zstd may be the reason, so open the file here. */
	g_autoptr(Elf) elf = found                ? elf_file_ref(dwarf_getelf(found))
			     : search->found_path ? elf_file_open_any(own_path)
						  : elf_file_ref(search->elf);

	files->dwarf = open_dwarf(elf);
	if (!has_units(files->dwarf))
		files->paths.unreadable = explain_unreadable(elf);
	if (!has_units(files->dwarf) ||
	    !load_shared(files, files->dwarf, own_path, search->locator)) {
		g_clear_pointer(&files->dwarf, close_dwarf);
		return;
	}
	if (files->shared)
		dwarf_setalt(files->dwarf, files->shared);
	files->packages =
		split_units_link(files->dwarf, path, own_path, search->locator, &files->paths);
}

void debug_files_init(DebugFiles *files, Elf *elf, const char *path, Locator *locator)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = find_elf,
		.find_debuginfo = find_debug_file,
	};
	Search search = { .elf = elf, .locator = locator, .found_fd = -1 };
	Dwfl *session = dwfl_begin(&callbacks);
	uint64_t start = elf_file_first_address(elf);

	/* Nothing is looked up by address in the session, so any extent will do. */
	Dwfl_Module *module = session ? dwfl_report_module(session, path, start, start + 1) : NULL;

	*files = (DebugFiles){ 0 };
	if (module) {
		void **data;

		dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
		*data = &search;
		dwfl_report_end(session, NULL, NULL);
		load_dwarf(files, module, path, &search);
	}
	files->symbols = symbol_table_new(module);
	files->paths.linked = g_strdup(dwelf_elf_gnu_debuglink(elf, &(GElf_Word){ 0 }));
	files->paths.separate = search.found_path;
	dwfl_end(session);
	close_found_fd(&search);
}

void debug_files_deinit(DebugFiles *files)
{
	g_clear_pointer(&files->dwarf, close_dwarf);
	g_clear_pointer(&files->shared, close_dwarf);
	g_clear_pointer(&files->packages, g_ptr_array_unref);
	g_clear_pointer(&files->paths.linked, g_free);
	g_clear_pointer(&files->paths.unreadable, g_free);
	g_clear_pointer(&files->symbols, symbol_table_free);
	g_clear_pointer(&files->paths.separate, g_free);
	g_clear_pointer(&files->paths.shared, g_free);
	g_clear_pointer(&files->paths.split, g_ptr_array_unref);
}
