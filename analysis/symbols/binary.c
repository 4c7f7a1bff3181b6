/* Combines what DWARF and the symbol table say about an address, and caches the result. */
#include "analysis/symbols/binary.h"

#include <stdlib.h>
#include <string.h>

#define SCANNED_BYTES_MAX 16384

bool binary_find_files(Binary *binary)
{
	if (!binary->has_files && binary_open(binary)) {
		binary->has_files = true;
		debug_files_init(&binary->files, binary->elf, binary->found_at, binary->locator);
	}
	return binary->has_files;
}

bool binary_load(Binary *binary)
{
	if (!binary_find_files(binary))
		return false;
	if (!binary->files.symbols) {
		debug_files_read_symbols(&binary->files, binary->elf, binary->found_at);
		binary->debug_info = debug_info_new(
			binary->files.dwarf, elf_file_code_start(binary->elf), binary->strings);
		if (binary->debug_info)
			binary->variables = variables_new(binary->debug_info, binary->strings);
	}
	return true;
}

const ElfSymbol *binary_symbol_at(Binary *binary, uint64_t address)
{
	return binary_load(binary) ? range_map_find(binary->files.symbols->functions, address)
				   : NULL;
}

const char *binary_path(const Binary *binary)
{
	return binary->valid_path;
}

const char *binary_name(const Binary *binary)
{
	return binary->name;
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

/*
 * Returns a symbol that names the function better than DWARF's @name does, or NULL. A library's
 * public names are often aliases: DWARF knows malloc as __libc_malloc.
 */
static const ElfSymbol *public_alias(Binary *binary, uint64_t address, const char *name)
{
	DebugFunction function;

	if (!debug_info_function_at(binary->debug_info, address, &function))
		return NULL;

	const ElfSymbol *alias = binary_symbol_at(binary, function.entry);
	if (!alias || !alias->global || alias->start != function.entry ||
	    name_is_mangled(alias->name))
		return NULL;
	return !function.external || strspn(alias->name, "_") < strspn(name, "_") ? alias : NULL;
}

bool code_place_may_be_bare(const CodePlace *place)
{
	if (!place->function || strcspn(place->function, ":") < strcspn(place->function, "<"))
		return false;

	const char *parameters = g_str_has_prefix(place->signature, place->function)
					 ? place->signature + strlen(place->function)
					 : "?";

	return !parameters[0] || g_str_equal(parameters, "()");
}

/*
 * With line tables only, DWARF gives a C++ function no scopes or parameters, but its symbol does.
 */
static bool is_fuller_name(Binary *binary, const ElfSymbol *symbol, const CodePlace *place)
{
	if (!symbol || !name_is_mangled(symbol->name) || !code_place_may_be_bare(place))
		return false;

	g_autofree char *bare = g_strndup(place->function, strcspn(place->function, "<"));

	return strstr(name_from_symbol(binary->strings, symbol->name).plain, bare) != NULL;
}

/* Adds what the symbol table knows to the outermost place. Inlined functions have no symbols. */
static void apply_symbol(Binary *binary, uint64_t address, CodePlace *place)
{
	const ElfSymbol *symbol = binary_symbol_at(binary, address);
	const ElfSymbol *better = !place->function || is_fuller_name(binary, symbol, place)
					  ? symbol
					  : public_alias(binary, address, place->function);

	place->has_aliases = symbol && symbol->next_alias;
	if (symbol && !place->file)
		place->offset = address - symbol->start;
	if (better) {
		Name name = name_from_symbol(binary->strings, better->name);

		place->function = name.plain;
		place->signature = name.signature;
		place->is_rust = name.is_rust;
	}
}

const CodePlace *binary_code_at(Binary *binary, uint64_t address, size_t *count)
{
	static const CodePlace unknown;
	GArray *places = g_hash_table_lookup(binary->places, GSIZE_TO_POINTER(address));

	if (!places && !binary_load(binary)) {
		*count = 1;
		return &unknown;
	}
	if (!places) {
		places = g_array_new(false, true, sizeof(CodePlace));
		if (binary->debug_info)
			debug_info_code_at(binary->debug_info, address, places);
		if (places->len == 0)
			g_array_set_size(places, 1);
		apply_symbol(binary, address, &g_array_index(places, CodePlace, places->len - 1));
		g_hash_table_insert(binary->places, GSIZE_TO_POINTER(address), places);
	}
	*count = places->len;
	return &g_array_index(places, CodePlace, 0);
}

bool binary_data_at(Binary *binary, uint64_t address, DataPlace *place)
{
	if (!binary_load(binary))
		return false;

	const ElfSymbol *symbol = range_map_find(binary->files.symbols->variables, address);
	if (!symbol)
		return false;

	const char *name = name_from_symbol(binary->strings, symbol->name).plain;

	*place = (DataPlace){ .name = name, .pattern = name, .offset = address - symbol->start };
	if (binary->variables)
		variables_describe(binary->variables, symbol->name, symbol->start, place);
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

	const ElfSymbol *a = binary_symbol_at(binary, first);
	const ElfSymbol *b = binary_symbol_at(binary, second);
	return a && b && a->owner == b->owner;
}

bool binary_defines(Binary *binary, const char *symbol)
{
	return binary_load(binary) &&
	       g_hash_table_contains(binary->files.symbols->functions_by_name, symbol);
}

Imports *binary_imports(Binary *binary)
{
	if (!binary->imports && binary_open(binary))
		binary->imports = imports_new(binary->elf);
	return binary->imports;
}

bool binary_is_stripped(Binary *binary)
{
	return binary_load(binary) && !binary->files.paths.separate &&
	       !elf_file_section(binary->elf, ".symtab");
}

bool binary_was_built_without_g(Binary *binary)
{
	const DebugPaths *paths = binary_debug_paths(binary);

	return binary_state(binary) == BINARY_SYMBOLS_ONLY && !binary_is_stripped(binary) &&
	       !paths->linked && !paths->unreadable && !paths->missing;
}

static bool has_unwind_data(Binary *binary, uint64_t address)
{
	Dwarf_Frame *rules;

	if (!binary->unwind_data)
		binary->unwind_data = dwarf_getcfi_elf(binary->elf);
	if (dwarf_cfi_addrframe(binary->unwind_data, address, &rules) != 0)
		return false;
	free(rules);
	return true;
}

uint64_t binary_function_start(Binary *binary, uint64_t address)
{
	return binary_open(binary) && has_unwind_data(binary, address)
		       ? elf_file_function_before(binary->elf, address)
		       : 0;
}

/* A thread waits there, in weft's hook, while a new library is patched. */
static bool is_in_init_section(Binary *binary, uint64_t address)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_file_section(binary->elf, ".init"), &header) &&
	       address - header.sh_addr < header.sh_size;
}

bool binary_lacks_unwind_data(Binary *binary, uint64_t address)
{
	if (!binary_load(binary) || !imports_has_code_at(binary_imports(binary), address) ||
	    is_in_init_section(binary, address))
		return false;
	/*
	 * The start-up files' functions have no size, so no symbol covers them. In a stripped file,
	 * the one that runs a library's destructors is recognized by its call.
	 */
	if (!binary_symbol_at(binary, address) &&
	    (!binary_is_stripped(binary) ||
	     g_strcmp0(binary_imported_callee(binary, address + 1), "__cxa_finalize") == 0))
		return false;
	return !has_unwind_data(binary, address);
}

static bool is_frameless(Binary *binary, uint64_t address)
{
	if (!binary_lacks_unwind_data(binary, address))
		return false;

	const ElfSymbol *symbol = binary_symbol_at(binary, address);
	const ElfSymbol *function = symbol ? binary_symbol_at(binary, symbol->owner) : NULL;

	/* V8's built-ins may run in a script's frame, and Go sets frame pointers in its own way. */
	return function && !g_str_has_prefix(function->name, "Builtins_") &&
	       !elf_file_section(binary->elf, ".gopclntab") &&
	       !imports_may_set_frame_pointer(binary->imports, function->start, function->end);
}

bool binary_lacks_frame_pointer(Binary *binary, uint64_t address)
{
	void *key = GSIZE_TO_POINTER(address), *answer;

	if (!g_hash_table_lookup_extended(binary->lacks_frame_pointer, key, NULL, &answer)) {
		answer = GINT_TO_POINTER(is_frameless(binary, address));
		g_hash_table_insert(binary->lacks_frame_pointer, key, answer);
	}
	return answer;
}

const char *binary_imported_callee(Binary *binary, uint64_t return_address)
{
	Imports *imports = binary_imports(binary);
	uint64_t target;
	const char *callee = imports ? imports_call_before(imports, return_address, &target) : NULL;

	return callee ? name_intern(binary->strings, callee) : NULL;
}

uint64_t binary_call_target(Binary *binary, uint64_t return_address)
{
	uint64_t target = 0;

	if (binary_imports(binary))
		imports_call_before(binary->imports, return_address, &target);
	return target;
}

bool binary_tail_calls(Binary *binary, uint64_t address, bool (*is_wanted)(const char *import))
{
	const ElfSymbol *function = binary_symbol_at(binary, address);

	/*
	 * Try every byte. Other bytes are very unlikely to look like a jump to exactly that stub.
	 */
	for (uint64_t at = function ? function->start : 0;
	     function && binary_symbol_at(binary, at) == function &&
	     at - function->start < SCANNED_BYTES_MAX;
	     at++) {
		uint64_t target;
		const char *import = imports_jump_at(binary_imports(binary), at, &target);

		if (import && is_wanted(import))
			return true;
	}
	return false;
}
