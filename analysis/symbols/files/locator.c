#include "analysis/symbols/files/locator.h"

#include "analysis/for-each.h"
#include "analysis/symbols/elf/elf-file.h"
#include "analysis/symbols/files/split-file.h"

#include <dlfcn.h>
#include <fts.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

struct Locator {
	GPtrArray *folders;
	unsigned folders_read;
	GHashTable *paths; /* A build id, or the key of a split unit -> the files that carry it. */
};

Locator *locator_new(void)
{
	Locator *locator = g_new0(Locator, 1);

	locator->folders = g_ptr_array_new_with_free_func(g_free);
	locator->paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_ptr_array_unref);
	return locator;
}

void locator_free(Locator *locator)
{
	g_ptr_array_unref(locator->folders);
	g_hash_table_unref(locator->paths);
	g_free(locator);
}

void locator_add_folder(Locator *locator, const char *folder)
{
	if (!g_ptr_array_find_with_equal_func(locator->folders, folder, g_str_equal, NULL))
		g_ptr_array_add(locator->folders, g_strdup(folder));
}

/* Returns LocatorNeed bits. A debug file keeps the headers of the sections whose bytes it lacks. */
static unsigned needs_met_by(Elf *elf)
{
	unsigned found = 0;
	GElf_Shdr header;

	if (!elf_nextscn(elf, NULL))
		return NEED_CODE;
	for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);) {
		if (header.sh_type == SHT_NOBITS)
			continue;

		const char *name = elf_file_section_name(elf, section);

		if (header.sh_flags & SHF_EXECINSTR)
			found |= NEED_CODE;
		if (header.sh_type == SHT_SYMTAB)
			found |= NEED_SYMBOLS;
		/* dwz's shared file may hold nothing but strings. */
		if (g_str_has_suffix(name, "debug_info") || g_str_has_suffix(name, "debug_str"))
			found |= NEED_DWARF;
	}
	return found;
}

bool locator_accepts(const char *path, const char *build_id, LocatorNeed need)
{
	g_autoptr(Elf) elf = elf_file_open_any(path);

	return elf && elf_file_has_build_id(elf, build_id) && (needs_met_by(elf) & need);
}

static char *split_key(uint64_t unit_id)
{
	return g_strdup_printf("unit %" PRIx64, unit_id);
}

static void add_path(Locator *locator, char *key, const char *path)
{
	GPtrArray *paths = g_hash_table_lookup(locator->paths, key);

	if (paths) {
		g_free(key);
	} else {
		paths = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(locator->paths, key, paths);
	}
	g_ptr_array_add(paths, g_strdup(path));
}

static void index_file(Locator *locator, const char *path)
{
	g_autoptr(Elf) elf = elf_file_open_any(path);
	g_autoptr(SplitFile) split = elf ? split_file_open(path) : NULL;

	if (elf && !split)
		add_path(locator, elf_file_build_id(elf), path);
	if (!split)
		return;
	for_each_key(const uint64_t *, id, split->units)
		add_path(locator, split_key(*id), path);
}

/*
 * The walk stays on one file system and enters no link: a sysroot may have /proc mounted in it, and
 * has links that lead out of it.
 */
static void index_folder(Locator *locator, char *folder)
{
	g_autoptr(FTS) tree = fts_open((char *[]){ folder, NULL },
				       FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			index_file(locator, entry->fts_path);
	}
}

static const GPtrArray *look_up(Locator *locator, const char *key)
{
	while (locator->folders_read < locator->folders->len)
		index_folder(locator, locator->folders->pdata[locator->folders_read++]);
	return g_hash_table_lookup(locator->paths, key);
}

/* Tries the names that gdb, a sysroot, the binary cache and debuginfod's cache would use. */
static char *try_usual_names(const char *folder, const char *build_id, LocatorNeed need)
{
	static const char *const trees[] = { ".build-id", SYSTEM_DEBUG_FOLDER "/.build-id", "." };
	static const char *const cached[] = { "", "/executable", "/debuginfo" };

	for (size_t i = 0; i < G_N_ELEMENTS(trees); i++) {
		g_autofree char *in_tree =
			g_strdup_printf("%s/%s/%.2s/%s%s", folder, trees[i], build_id, build_id + 2,
					need == NEED_CODE ? "" : ".debug");
		g_autofree char *in_cache = g_strconcat(folder, "/", build_id, cached[i], NULL);

		if (locator_accepts(in_tree, build_id, need))
			return g_steal_pointer(&in_tree);
		if (locator_accepts(in_cache, build_id, need))
			return g_steal_pointer(&in_cache);
	}
	return NULL;
}

char *locator_find(Locator *locator, const char *build_id, LocatorNeed need)
{
	char *path = NULL;

	if (strlen(build_id) <= 2)
		return NULL;
	for (unsigned i = 0; !path && i < locator->folders->len; i++)
		path = try_usual_names(locator->folders->pdata[i], build_id, need);
	if (!path)
		path = try_usual_names(SYSTEM_DEBUG_FOLDER, build_id, need);

	const GPtrArray *paths = path ? NULL : look_up(locator, build_id);

	for (unsigned i = 0; !path && paths && i < paths->len; i++) {
		if (locator_accepts(paths->pdata[i], build_id, need))
			path = g_strdup(paths->pdata[i]);
	}
	return path;
}

char *locator_find_split(Locator *locator, uint64_t unit_id)
{
	g_autofree char *key = split_key(unit_id);
	const GPtrArray *paths = unit_id ? look_up(locator, key) : NULL;

	return paths ? g_strdup(paths->pdata[0]) : NULL;
}

char *locator_find_mirrored(Locator *locator, const char *path)
{
	if (path[0] != '/')
		return NULL;

	g_autofree char *plain = g_canonicalize_filename(path, "/");

	for (unsigned i = 0; i < locator->folders->len; i++) {
		g_autofree char *copy = g_build_filename(locator->folders->pdata[i], plain, NULL);

		if (g_file_test(copy, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&copy);
	}
	return NULL;
}

/* libdebuginfod pulls in libcurl and TLS, so it is loaded only if a server is configured. */
char *locator_download(const char *build_id, LocatorNeed need)
{
	const char *servers = g_getenv("DEBUGINFOD_URLS");
	void *library =
		servers && *servers && *build_id ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;

	if (!library)
		return NULL;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, need == NEED_CODE ? "debuginfod_find_executable"
						 : "debuginfod_find_debuginfo");
	void *client = begin && end && find ? begin() : NULL;
	g_autofree char *path = NULL;

	if (!client)
		return NULL;

	/* A length of 0 says that the id is in hex. */
	int fd = find(client, build_id, 0, &path);

	end(client);
	if (fd < 0)
		return NULL;
	close(fd);
	return locator_accepts(path, build_id, need) ? g_steal_pointer(&path) : NULL;
}
