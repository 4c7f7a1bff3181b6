/*
 * Joins what DWARF and the symbol table say about an address, and remembers the answer.
 *
 * A binary is read in two steps, each when first needed: the file itself, which is cheap, and then
 * its debug information, which may have to be fetched and decompressed.
 */
#include "analysis/symbols/symbols.h"

#include "analysis/symbols/debug-files.h"
#include "analysis/symbols/debug-info.h"
#include "analysis/symbols/elf-file.h"
#include "analysis/symbols/imports.h"
#include "analysis/symbols/member-path.h"
#include "analysis/symbols/names.h"

#include <string.h>

#define SCANNED_BYTES_MAX 16384
#define BUILD_PATHS_MAX 256

struct Symbols {
	GStringChunk *strings;
	GHashTable *binaries;
	GHashTable *builds; /* By id. */
	Store *store;
};

typedef struct {
	GPtrArray *paths; /* Interned. */
	Binary *first;
	const char *first_host;
	GHashTable *aliases; /* Other hosts' paths for @first. */
} Build;

struct Binary {
	Symbols *symbols;
	GStringChunk *strings;
	const char *path; /* The bytes to open, which need not be UTF-8. */
	const char *build_id;

	bool opened;
	bool changed;
	const char *found_at;
	Elf *elf; /* NULL if missing or changed. */

	DebugFiles files;
	DebugInfo *debug_info;
	Imports *imports;
	GHashTable *answers; /* Address -> Answer */
};

typedef struct {
	uint64_t address;
	size_t count;
	CodePlace places[];
} Answer;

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

	g_hash_table_unref(binary->answers);
	imports_free(binary->imports);
	debug_info_free(binary->debug_info);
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
	symbols->store = store_new();
	return symbols;
}

void symbols_free(Symbols *symbols)
{
	if (!symbols)
		return;
	g_hash_table_unref(symbols->binaries);
	g_hash_table_unref(symbols->builds);
	store_free(symbols->store);
	g_string_chunk_free(symbols->strings);
	g_free(symbols);
}

Binary *symbols_binary(Symbols *symbols, const char *path, const char *build_id)
{
	Binary key = { .path = path, .build_id = build_id };
	Binary *binary = g_hash_table_lookup(symbols->binaries, &key);

	if (binary)
		return binary;

	binary = g_new0(Binary, 1);
	binary->symbols = symbols;
	binary->strings = symbols->strings;
	binary->path = g_string_chunk_insert_const(symbols->strings, path);
	binary->build_id = g_string_chunk_insert_const(symbols->strings, build_id);
	binary->answers = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	g_hash_table_add(symbols->binaries, binary);
	return binary;
}

GList *symbols_binaries(Symbols *symbols)
{
	return g_hash_table_get_keys(symbols->binaries);
}

void symbols_add_folder(Symbols *symbols, const char *folder)
{
	store_add_folder(symbols->store, folder);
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

static bool try_found(Binary *binary, char *path)
{
	g_autofree char *owned = path;

	return try_path(binary, owned);
}

static bool try_recorded_paths(Binary *binary)
{
	const Build *build = g_hash_table_lookup(binary->symbols->builds, binary->build_id);
	bool found = try_path(binary, binary->path);

	for (unsigned i = 0; !found && build && i < build->paths->len; i++)
		found = try_path(binary, build->paths->pdata[i]);
	return found;
}

static bool try_debug_file_beside(Binary *binary)
{
	g_autofree char *folder = g_path_get_dirname(binary->path);
	g_autofree char *base = g_path_get_basename(binary->path);

	return try_found(binary, g_strconcat(binary->path, ".debug", NULL)) ||
	       try_found(binary, g_strconcat(folder, "/.debug/", base, ".debug", NULL));
}

/* A debug file alone has every name. The code only helps to see through tail calls. */
static bool search(Binary *binary)
{
	Store *store = binary->symbols->store;
	const char *id = binary->build_id;

	if (!id[0])
		return try_found(binary, store_find_mirrored(store, binary->path)) ||
		       try_path(binary, binary->path);
	if (try_recorded_paths(binary))
		return true;
	/* The kernel's own library is no file anywhere. */
	if (g_str_has_prefix(binary->path, "linux-vdso"))
		return false;
	return try_found(binary, store_find(store, id, STORE_CODE)) ||
	       try_found(binary, store_download(id, STORE_CODE)) || try_debug_file_beside(binary) ||
	       try_found(binary, store_find(store, id, STORE_DWARF)) ||
	       try_found(binary, store_download(id, STORE_DWARF)) ||
	       try_found(binary, store_find(store, id, STORE_SYMBOLS));
}

/* Returns whether a file of the recorded build was found. */
static bool binary_open(Binary *binary)
{
	if (!binary->opened) {
		binary->opened = true;
		search(binary);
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
	/* If it is too late to name the first host's addresses, this one's can still have names. */
	if (binary || host == build->first_host ||
	    (!binary_open(build->first) && store_accepts(path, build_id, STORE_CODE)))
		return symbols_binary(symbols, path, build_id);
	g_hash_table_add(build->aliases, g_strdup(path));
	return build->first;
}

static bool binary_load(Binary *binary)
{
	if (!binary_open(binary))
		return false;
	if (!binary->files.symbols) {
		debug_files_init(&binary->files, binary->elf, binary->found_at,
				 binary->symbols->store);
		binary->debug_info = debug_info_new(binary->files.dwarf, binary->strings);
	}
	return true;
}

const char *binary_path(const Binary *binary)
{
	return name_intern(binary->strings, binary->path);
}

const char *binary_recorded_path(const Binary *binary)
{
	return binary->path;
}

BinaryState binary_state(Binary *binary)
{
	if (!binary_load(binary))
		return binary->changed ? BINARY_CHANGED : BINARY_MISSING;
	return binary->debug_info ? BINARY_DEBUG_INFO : BINARY_SYMBOLS_ONLY;
}

const char *binary_found_at(Binary *binary)
{
	return binary_open(binary) ? binary->found_at : binary->path;
}

const DebugPaths *binary_debug_paths(Binary *binary)
{
	binary_load(binary);
	return &binary->files.paths;
}

Dwarf *binary_dwarf(Binary *binary)
{
	return binary_state(binary) == BINARY_DEBUG_INFO ? binary->files.dwarf : NULL;
}

uint64_t binary_first_address(Binary *binary)
{
	return binary_open(binary) ? elf_file_first_address(binary->elf) : 0;
}

/* DWARF knows malloc as __libc_malloc: a library's public names are often aliases. */
static const ElfSymbol *public_alias(Binary *binary, uint64_t address, const char *name)
{
	DebugFunction function;

	if (!debug_info_function_at(binary->debug_info, address, &function))
		return NULL;

	const ElfSymbol *alias = symbol_table_function_at(binary->files.symbols, function.entry);
	if (!alias || !alias->global || alias->start != function.entry ||
	    name_is_mangled(alias->name))
		return NULL;
	return !function.external || strspn(alias->name, "_") < strspn(name, "_") ? alias : NULL;
}

/* Adds what the symbol table knows to the outermost place, the only one that it can describe. */
static void apply_symbol(Binary *binary, uint64_t address, CodePlace *place)
{
	const ElfSymbol *symbol = symbol_table_function_at(binary->files.symbols, address);
	const ElfSymbol *namesake =
		place->function ? public_alias(binary, address, place->function) : symbol;

	if (symbol && !place->file)
		place->offset = address - symbol->start;
	if (namesake) {
		Name name = name_from_symbol(binary->strings, namesake->name);

		place->function = name.plain;
		place->signature = name.signature;
	}
}

static Answer *resolve(Binary *binary, uint64_t address)
{
	g_autoptr(GArray) places = g_array_new(false, true, sizeof(CodePlace));

	if (binary->debug_info)
		debug_info_code_at(binary->debug_info, address, places);
	if (places->len == 0)
		g_array_set_size(places, 1);
	apply_symbol(binary, address, &g_array_index(places, CodePlace, places->len - 1));

	size_t size = places->len * sizeof(CodePlace);
	Answer *answer = g_malloc(sizeof(Answer) + size);

	answer->address = address;
	answer->count = places->len;
	memcpy(answer->places, places->data, size);
	return answer;
}

const CodePlace *binary_code_at(Binary *binary, uint64_t address, size_t *count)
{
	static const CodePlace unknown;

	if (!binary_load(binary)) {
		*count = 1;
		return &unknown;
	}

	Answer *answer = g_hash_table_lookup(binary->answers, &address);
	if (!answer) {
		answer = resolve(binary, address);
		g_hash_table_insert(binary->answers, &answer->address, answer);
	}
	*count = answer->count;
	return answer->places;
}

bool binary_data_at(Binary *binary, uint64_t address, DataPlace *place)
{
	if (!binary_load(binary))
		return false;

	const ElfSymbol *symbol = symbol_table_variable_at(binary->files.symbols, address);
	if (!symbol)
		return false;

	*place = (DataPlace){ 0 };
	const Layout *layout = NULL;
	if (binary->debug_info)
		layout = debug_info_variable_at(binary->debug_info, symbol->start, place);

	/* The symbol is the better name, but for C's static locals: clang's is FUNCTION.NAME. */
	if (!place->name || name_is_mangled(symbol->name) || !strchr(symbol->name, '.'))
		place->name = name_from_symbol(binary->strings, symbol->name).plain;
	place->pattern = place->name;
	place->offset = address - symbol->start;
	if (layout)
		member_path_extend(place, layout, binary->strings);
	return true;
}

bool binary_same_function(Binary *binary, uint64_t first, uint64_t second)
{
	if (!binary_load(binary))
		return false;

	DebugFunction one, other;
	if (binary->debug_info && debug_info_function_at(binary->debug_info, first, &one) &&
	    debug_info_function_at(binary->debug_info, second, &other))
		return one.identity == other.identity;

	const ElfSymbol *a = symbol_table_function_at(binary->files.symbols, first);
	const ElfSymbol *b = symbol_table_function_at(binary->files.symbols, second);
	return a && b && a->owner == b->owner;
}

bool binary_defines(Binary *binary, const char *symbol)
{
	return binary_load(binary) && symbol_table_has_function(binary->files.symbols, symbol);
}

static Imports *imports_of(Binary *binary)
{
	if (!binary->imports && binary_open(binary))
		binary->imports = imports_new(binary->elf);
	return binary->imports;
}

const char *binary_imported_callee(Binary *binary, uint64_t return_address)
{
	Imports *imports = imports_of(binary);
	const char *callee = imports ? imports_callee(imports, return_address) : NULL;

	return callee ? name_intern(binary->strings, callee) : NULL;
}

uint64_t binary_call_target(Binary *binary, uint64_t return_address)
{
	return imports_of(binary) ? imports_call_target(binary->imports, return_address) : 0;
}

bool binary_tail_calls(Binary *binary, uint64_t address, bool (*is_wanted)(const char *import))
{
	if (!binary_load(binary) || !imports_of(binary))
		return false;

	SymbolTable *table = binary->files.symbols;
	const ElfSymbol *function = symbol_table_function_at(table, address);

	/* Other bytes are most unlikely to read as a jump to exactly such a stub. */
	for (uint64_t at = function ? function->start : 0;
	     function && symbol_table_function_at(table, at) == function &&
	     at - function->start < SCANNED_BYTES_MAX;
	     at++) {
		const char *import = imports_jump_target(binary->imports, at);

		if (import && is_wanted(import))
			return true;
	}
	return false;
}
