#include "analysis/symbols/elf/symbol-table.h"

#include <string.h>

#include "analysis/for-each.h"

typedef struct {
	ElfSymbol symbol;
	unsigned file_number; /* The number of STT_FILE entries before this one. */
	bool is_function;
	bool obsolete; /* It is a version that is kept only for old programs, as cfree is. */
} Entry;

static void read_entries(SymbolTable *table, Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);
	unsigned file_number = 0;

	for (int i = 1; i < count; i++) {
		GElf_Sym raw;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, i, &raw, &address, NULL, NULL, NULL);
		if (!name)
			continue;

		int type = GELF_ST_TYPE(raw.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
		size_t length = strcspn(name, "@");

		file_number += type == STT_FILE;
		if ((!is_function && type != STT_OBJECT) || length == 0 ||
		    raw.st_shndx == SHN_UNDEF || raw.st_shndx == SHN_ABS)
			continue;

		Entry entry = {
			.symbol.name = g_string_chunk_insert_len(table->names, name, length),
			.symbol.start = raw.st_value,
			.symbol.end = raw.st_value + raw.st_size,
			.symbol.owner = raw.st_value,
			.symbol.global = GELF_ST_BIND(raw.st_info) != STB_LOCAL,
			.symbol.weak = GELF_ST_BIND(raw.st_info) == STB_WEAK,
			.file_number = file_number,
			.is_function = is_function,
			.obsolete = name[length] == '@' && name[length + 1] != '@',
		};
		g_array_append_val(table->entries, entry);
	}
}

/* Returns the name of the function that "NAME.cold" or "NAME.cold.N" was cut from, or NULL. */
static char *cold_part_owner(const char *name)
{
	const char *suffix = strstr(name, ".cold");

	if (!suffix || (suffix[strlen(".cold")] != '\0' && suffix[strlen(".cold")] != '.'))
		return NULL;
	return g_strndup(name, suffix - name);
}

static unsigned hash_name_and_file(const void *key)
{
	const Entry *entry = key;

	return g_str_hash(entry->symbol.name) + entry->file_number;
}

static gboolean equal_name_and_file(const void *left, const void *right)
{
	const Entry *a = left, *b = right;

	return a->file_number == b->file_number && g_str_equal(a->symbol.name, b->symbol.name);
}

static void index_names(SymbolTable *table)
{
	g_autoptr(GHashTable) statics = g_hash_table_new(hash_name_and_file, equal_name_and_file);

	for_each_element(Entry *, entry, table->entries) {
		if (!entry->is_function)
			continue;
		/* Globals come last in a symbol table, so they replace statics of the same name. */
		g_hash_table_insert(table->functions_by_name, (char *)entry->symbol.name, entry);
		if (!entry->symbol.global)
			g_hash_table_add(statics, entry);
	}

	for_each_element(Entry *, part, table->entries) {
		g_autofree char *name = cold_part_owner(part->symbol.name);
		if (!name)
			continue;

		/* Several source files may each have a static function of this name. */
		Entry key = { .symbol.name = name, .file_number = part->file_number };
		const Entry *owner = g_hash_table_lookup(statics, &key);

		if (!owner)
			owner = g_hash_table_lookup(table->functions_by_name, name);
		if (owner)
			part->symbol.owner = owner->symbol.start;
	}
}

static int compare_public_first(const void *left, const void *right)
{
	const Entry *a = *(Entry *const *)left, *b = *(Entry *const *)right;

	if (a->symbol.start != b->symbol.start)
		return a->symbol.start < b->symbol.start ? -1 : 1;

	const char *a_name = a->symbol.name, *b_name = b->symbol.name;
	int order = b->symbol.global - a->symbol.global;

	if (order == 0)
		order = (int)strspn(a_name, "_") - (int)strspn(b_name, "_");
	if (order == 0)
		order = a->obsolete - b->obsolete;
	if (order == 0)
		order = (int)strlen(a_name) - (int)strlen(b_name);
	return order ? order : strcmp(a_name, b_name);
}

static void index_addresses(SymbolTable *table)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(table->entries->len);
	ElfSymbol *previous = NULL;

	for (unsigned i = 0; i < table->entries->len; i++)
		g_ptr_array_add(sorted, &g_array_index(table->entries, Entry, i));
	g_ptr_array_sort(sorted, compare_public_first);

	for_each_item(Entry *, entry, sorted) {
		if (entry->is_function && entry->symbol.start < entry->symbol.end) {
			if (previous && previous->start == entry->symbol.start &&
			    previous->end == entry->symbol.end)
				previous->next_alias = &entry->symbol;
			previous = &entry->symbol;
			g_ptr_array_add(table->all_functions, previous);
		}
		range_map_add(entry->is_function ? table->functions : table->variables,
			      entry->symbol.start, entry->symbol.end, &entry->symbol);
	}
}

SymbolTable *symbol_table_new(Dwfl_Module *module)
{
	SymbolTable *table = g_new(SymbolTable, 1);

	table->names = g_string_chunk_new(4096);
	table->entries = g_array_new(false, false, sizeof(Entry));
	table->all_functions = g_ptr_array_new();
	table->functions_by_name = g_hash_table_new(g_str_hash, g_str_equal);
	table->functions = range_map_new();
	table->variables = range_map_new();

	read_entries(table, module);
	index_names(table);
	index_addresses(table);
	return table;
}

void symbol_table_free(SymbolTable *table)
{
	range_map_free(table->variables);
	range_map_free(table->functions);
	g_hash_table_unref(table->functions_by_name);
	g_ptr_array_unref(table->all_functions);
	g_array_unref(table->entries);
	g_string_chunk_free(table->names);
	g_free(table);
}
