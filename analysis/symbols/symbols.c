/* Keeps one Binary for each build at each path, and finds a file of that build. */
#include "analysis/symbols/symbols.h"

#include "analysis/symbols/binary.h"

#define BUILD_PATHS_MAX 256

struct Symbols {
	GStringChunk *strings;
	GHashTable *binaries;
	GHashTable *builds; /* Build id -> Build */
	Locator *locator;
};

typedef struct {
	GPtrArray *paths; /* Every path at which the build was seen, interned. */
	Binary *first;
	const char *first_host;
	GHashTable *aliases; /* The set of other hosts' paths that stand for @first. */
} Build;

static unsigned binary_hash(const void *key)
{
	const Binary *binary = key;

	return g_str_hash(binary->path) ^ g_str_hash(binary->build_id);
}

static gboolean binary_equal(const void *left, const void *right)
{
	const Binary *a = left, *b = right;

	return g_str_equal(a->path, b->path) && g_str_equal(a->build_id, b->build_id);
}

static void binary_free(void *data)
{
	Binary *binary = data;

	g_clear_pointer(&binary->jit_addresses, g_hash_table_unref);
	g_hash_table_unref(binary->lacks_frame_pointer);
	g_hash_table_unref(binary->is_wrapper);
	g_hash_table_unref(binary->places);
	dwarf_cfi_end(binary->unwind_data);
	g_clear_pointer(&binary->icf, icf_free);
	g_clear_pointer(&binary->imports, imports_free);
	g_clear_pointer(&binary->variables, variables_free);
	g_clear_pointer(&binary->debug_info, debug_info_free);
	debug_files_deinit(&binary->files);
	elf_end(binary->elf);
	g_free(binary);
}

static void build_free(void *data)
{
	Build *build = data;

	g_ptr_array_unref(build->paths);
	g_hash_table_unref(build->aliases);
	g_free(build);
}

Symbols *symbols_new(void)
{
	Symbols *symbols = g_new(Symbols, 1);

	symbols->strings = g_string_chunk_new(65536);
	symbols->binaries = g_hash_table_new_full(binary_hash, binary_equal, binary_free, NULL);
	symbols->builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, build_free);
	symbols->locator = locator_new();
	return symbols;
}

void symbols_free(Symbols *symbols)
{
	if (!symbols)
		return;
	g_hash_table_unref(symbols->binaries);
	g_hash_table_unref(symbols->builds);
	locator_free(symbols->locator);
	g_string_chunk_free(symbols->strings);
	g_free(symbols);
}

Binary *symbols_binary(Symbols *symbols, const char *path, const char *build_id)
{
	Binary key = { .path = path, .build_id = build_id };
	Binary *binary = g_hash_table_lookup(symbols->binaries, &key);

	if (binary)
		return binary;

	const char *valid_path = name_intern(symbols->strings, path);
	const char *slash = strrchr(valid_path, '/');

	binary = g_new(Binary, 1);
	*binary = (Binary){
		.symbols = symbols,
		.strings = symbols->strings,
		.locator = symbols->locator,
		.path = g_string_chunk_insert_const(symbols->strings, path),
		.build_id = g_string_chunk_insert_const(symbols->strings, build_id),
		.valid_path = valid_path,
		.name = slash ? slash + 1 : valid_path,
		.places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		.is_wrapper = g_hash_table_new(NULL, NULL),
		.lacks_frame_pointer = g_hash_table_new(NULL, NULL),
	};
	g_hash_table_add(symbols->binaries, binary);
	return binary;
}

GList *symbols_binaries(Symbols *symbols)
{
	return g_hash_table_get_keys(symbols->binaries);
}

void symbols_add_folder(Symbols *symbols, const char *folder)
{
	locator_add_folder(symbols->locator, folder);
}

void symbols_add_path(Symbols *symbols, const char *path, const char *build_id)
{
	Build *build = g_hash_table_lookup(symbols->builds, build_id);

	if (!build_id[0])
		return;
	if (!build) {
		build = g_new(Build, 1);
		*build = (Build){ .paths = g_ptr_array_new(),
				  .aliases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
								   NULL) };
		g_hash_table_insert(symbols->builds, g_strdup(build_id), build);
	}

	char *kept = g_string_chunk_insert_const(symbols->strings, path);

	if (build->paths->len < BUILD_PATHS_MAX && !g_ptr_array_find(build->paths, kept, NULL))
		g_ptr_array_add(build->paths, kept);
}

/* @path may be NULL. */
static bool try_path(Binary *binary, const char *path)
{
	g_autoptr(Elf) elf = path ? elf_file_open(path) : NULL;

	if (!elf)
		return false;
	if (binary->build_id[0] && !elf_file_has_build_id(elf, binary->build_id)) {
		binary->changed |= path == binary->path;
		return false;
	}
	binary->elf = g_steal_pointer(&elf);
	binary->found_at = g_string_chunk_insert_const(binary->strings, path);
	return true;
}

static bool try_and_free_path(Binary *binary, char *path)
{
	g_autofree char *owned = path;

	return try_path(binary, owned);
}

const GPtrArray *binary_other_paths(const Binary *binary)
{
	const Build *build = g_hash_table_lookup(binary->symbols->builds, binary->build_id);

	return build ? build->paths : NULL;
}

static bool try_recorded_paths(Binary *binary)
{
	const GPtrArray *paths = binary_other_paths(binary);
	bool found = try_path(binary, binary->path);

	for (unsigned i = 0; !found && paths && i < paths->len; i++)
		found = try_path(binary, paths->pdata[i]);
	return found;
}

static bool try_debug_file_beside(Binary *binary)
{
	g_autofree char *folder = g_path_get_dirname(binary->path);
	g_autofree char *base = g_path_get_basename(binary->path);

	return try_and_free_path(binary, g_strconcat(binary->path, ".debug", NULL)) ||
	       try_and_free_path(binary, g_strconcat(folder, "/.debug/", base, ".debug", NULL));
}

/*
 * Prefers a file with code, but a debug file is enough: it has every name, and the code is needed
 * only to follow calls and jumps.
 */
static bool find_file(Binary *binary)
{
	Locator *locator = binary->locator;
	const char *id = binary->build_id;

	if (!id[0])
		return try_and_free_path(binary, locator_find_mirrored(locator, binary->path)) ||
		       try_path(binary, binary->path);
	if (try_recorded_paths(binary))
		return true;
	/* The vDSO is not a file, so do not search for it. */
	if (g_str_has_prefix(binary->path, "linux-vdso"))
		return false;
	return try_and_free_path(binary, locator_find(locator, id, NEED_CODE)) ||
	       try_and_free_path(binary, locator_download(id, NEED_CODE)) ||
	       try_debug_file_beside(binary) ||
	       try_and_free_path(binary, locator_find(locator, id, NEED_DWARF)) ||
	       try_and_free_path(binary, locator_download(id, NEED_DWARF)) ||
	       try_and_free_path(binary, locator_find(locator, id, NEED_SYMBOLS));
}

bool binary_open(Binary *binary)
{
	if (!binary->opened) {
		binary->opened = true;
		find_file(binary);
	}
	return binary->elf != NULL;
}

Binary *symbols_binary_on(Symbols *symbols, const char *host, const char *path,
			  const char *build_id)
{
	Binary *binary = g_hash_table_lookup(symbols->binaries,
					     &(Binary){ .path = path, .build_id = build_id });

	if (!binary)
		symbols_add_path(symbols, path, build_id);

	Build *build = g_hash_table_lookup(symbols->builds, build_id);

	if (!build)
		return symbols_binary(symbols, path, build_id);
	if (!build->first) {
		build->first = symbols_binary(symbols, path, build_id);
		build->first_host = host;
		return build->first;
	}
	if (g_hash_table_contains(build->aliases, path))
		return build->first;
	/*
	 * If the first host's file was not found but this host's is there, use a separate Binary,
	 * so that at least this host's addresses get names.
	 */
	if (binary || host == build->first_host ||
	    (!binary_open(build->first) && locator_accepts(path, build_id, NEED_CODE)))
		return symbols_binary(symbols, path, build_id);
	g_hash_table_add(build->aliases, g_strdup(path));
	return build->first;
}
