#include "analysis/symbols/dwarf/debug-info.h"

#include "analysis/symbols/dwarf/die-names.h"
#include "analysis/symbols/dwarf/line-header.h"
#include "analysis/symbols/dwarf/line-table.h"
#include "analysis/symbols/dwarf/unit-index.h"
#include "analysis/symbols/elf/range-map.h"

#include <stdlib.h>
#include <string.h>

/* A scope is a unit, a function or an inlined call. */
typedef struct {
	Dwarf_Die die;
	RangeMap *children; /* NULL until an address falls in this scope. */
	LineTable *lines;   /* Only in a unit, and NULL until a line is looked up. */
} Scope;

struct DebugInfo {
	GStringChunk *strings;
	uint64_t code_start; /* The linker moves discarded code below this address. */
	DieNames *names;
	GHashTable *files; /* A Dwarf_CU -> its array of LineFile */
	GHashTable *paths; /* One of those files -> its complete path */

	UnitIndex *units;
	GHashTable *unit_scopes; /* A Dwarf_CU -> its Scope */
	GPtrArray *inner_scopes;
	GHashTable *skeletons; /* A split Dwarf_CU -> the Scope of its skeleton */
};

typedef struct {
	DebugInfo *info;
	RangeMap *map;
} Indexer;

static void scope_free(void *data)
{
	Scope *scope = data;

	range_map_free(scope->children);
	g_clear_pointer(&scope->lines, line_table_free);
	g_free(scope);
}

static void add_scope(DebugInfo *info, RangeMap *map, Dwarf_Die *die)
{
	Scope *scope = g_new0(Scope, 1);
	Dwarf_Addr base, start, end;

	scope->die = *die;
	g_ptr_array_add(info->inner_scopes, scope);
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (start >= info->code_start)
			range_map_add(map, start, end, scope);
	}
}

static Scope *get_unit(DebugInfo *info, const Dwarf_Die *die)
{
	Scope *unit = g_hash_table_lookup(info->unit_scopes, die->cu);

	if (!unit) {
		unit = g_memdup2(&(Scope){ .die = *die }, sizeof *unit);
		g_hash_table_insert(info->unit_scopes, die->cu, unit);
	}
	return unit;
}

static Scope *unit_at(DebugInfo *info, uint64_t address)
{
	Dwarf_Die die;

	return unit_index_find(info->units, address, &die) ? get_unit(info, &die) : NULL;
}

DebugInfo *debug_info_new(Dwarf *dwarf, uint64_t code_start, GStringChunk *strings)
{
	UnitIndex *units = unit_index_new(dwarf, code_start);

	if (!units)
		return NULL;

	DebugInfo *info = g_new0(DebugInfo, 1);

	info->strings = strings;
	info->code_start = code_start;
	info->names = die_names_new(strings);
	info->files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	info->paths = g_hash_table_new(NULL, NULL);
	info->units = units;
	info->unit_scopes = g_hash_table_new_full(NULL, NULL, NULL, scope_free);
	info->inner_scopes = g_ptr_array_new_with_free_func(scope_free);
	info->skeletons = g_hash_table_new(NULL, NULL);
	return info;
}

void debug_info_free(DebugInfo *info)
{
	g_hash_table_unref(info->skeletons);
	g_ptr_array_unref(info->inner_scopes);
	g_hash_table_unref(info->unit_scopes);
	unit_index_free(info->units);
	g_hash_table_unref(info->paths);
	g_hash_table_unref(info->files);
	die_names_free(info->names);
	g_free(info);
}

/*
 * Returns the root of a unit's DIEs. For a split unit it is in the .dwo file, while the ranges and
 * the lines stay in the skeleton.
 */
static Dwarf_Die unit_tree(DebugInfo *info, Scope *unit)
{
	Dwarf_Die split;
	uint8_t type;
	bool is_split =
		dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
		type == DW_UT_skeleton && split.addr;

	if (is_split)
		g_hash_table_insert(info->skeletons, split.cu, unit);
	return is_split ? split : unit->die;
}

bool debug_info_next_unit(DebugInfo *info, unsigned *position, Dwarf_Die *unit)
{
	const GArray *all = unit_index_all(info->units);

	if (*position == all->len)
		return false;
	*unit = unit_tree(info, get_unit(info, &g_array_index(all, Dwarf_Die, (*position)++)));
	return true;
}

static bool index_function(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *data)
{
	Indexer *indexer = data;

	if (dwarf_tag(die) == DW_TAG_subprogram &&
	    (dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)))
		add_scope(indexer->info, indexer->map, die);
	return die_holds_definitions(die);
}

static bool index_inlined_call(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *data)
{
	Indexer *indexer = data;
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_inlined_subroutine)
		add_scope(indexer->info, indexer->map, die);
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static Scope *function_in(DebugInfo *info, Scope *unit, uint64_t address)
{
	if (!unit->children) {
		Dwarf_Die tree = unit_tree(info, unit);

		unit->children = range_map_new();
		die_walk(&tree, index_function, &(Indexer){ info, unit->children });
	}
	return range_map_find(unit->children, address);
}

static Scope *inlined_call_in(DebugInfo *info, Scope *caller, uint64_t address)
{
	if (!caller->children) {
		caller->children = range_map_new();
		die_walk(&caller->die, index_inlined_call, &(Indexer){ info, caller->children });
	}
	return range_map_find(caller->children, address);
}

static char *complete_path(const char *folder, const char *name)
{
	/* The table has already put the unit's folder before some names, even a relative one. */
	bool complete = !folder || name[0] == '/' ||
			(g_str_has_prefix(name, folder) && name[strlen(folder)] == '/');
	g_autofree char *path = g_build_filename(complete ? "" : folder, name, NULL);

	if (path[0] != '/')
		return g_steal_pointer(&path);

	/* Only the file system knows where ".." leads from a symbolic link. */
	char *real_path = strstr(path, "/../") ? realpath(path, NULL) : NULL;
	return real_path ? real_path : g_canonicalize_filename(path, "/");
}

/* Returns NULL if the unit has no file of that number. */
static const char *source_path(DebugInfo *info, Dwarf_Die *unit, uint64_t number)
{
	GArray *files = g_hash_table_lookup(info->files, unit->cu);

	if (!files) {
		files = line_header_files(unit);
		g_hash_table_insert(info->files, unit->cu, files);
	}

	LineFile *file = number < files->len ? &g_array_index(files, LineFile, number) : NULL;
	const char *known = g_hash_table_lookup(info->paths, file);

	if (known || !file || !file->name)
		return known;

	g_autofree char *name = file->folder && file->name[0] != '/'
					? g_strconcat(file->folder, "/", file->name, NULL)
					: g_strdup(file->name);
	g_autofree char *path = complete_path(die_string(unit, DW_AT_comp_dir), name);

	known = name_intern(info->strings, path);
	g_hash_table_insert(info->paths, file, (char *)known);
	return known;
}

/* dwarf_decl_file() rejects file number zero, which DWARF 5 made valid and clang uses. */
const char *debug_info_file(DebugInfo *info, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) != 0 ||
	    dwarf_cu_info(value.cu, NULL, NULL, &unit, NULL, NULL, NULL, NULL) != 0)
		return NULL;

	/* A split unit uses its skeleton's file numbers. The .dwo file's table is for types. */
	const Scope *skeleton = g_hash_table_lookup(info->skeletons, value.cu);

	if (skeleton)
		unit = skeleton->die;
	return source_path(info, &unit, number);
}

/*
 * gcc may split a function to inline its first part, and then inline the rest back in. DWARF shows
 * that as a call from the function to itself, made at the place of its declaration.
 */
static bool is_rejoined_part(Scope *call, Scope *caller)
{
	Dwarf_Die *die = &call->die;

	return die_number(die, DW_AT_call_line) == die_number(die, DW_AT_decl_line) &&
	       die_number(die, DW_AT_call_column) == die_number(die, DW_AT_decl_column) &&
	       die_declaration(die).addr == die_declaration(&caller->die).addr;
}

/* Returns a place with only the file and the line set. @function is NULL if it is unknown. */
static CodePlace line_at(DebugInfo *info, Scope *unit, Dwarf_Die *function, uint64_t address)
{
	CodePlace place = { 0 };

	if (!unit->lines)
		unit->lines = line_table_new(&unit->die, info->code_start);

	const LineRow *row = line_table_find(unit->lines, address,
					     function ? die_number(function, DW_AT_decl_line) : 0);

	if (row) {
		place.file = source_path(info, &unit->die, row->file);
		place.line = place.file ? row->line : 0;
	}
	return place;
}

/* Fills @chain with @function and the calls that are inlined at @address, outermost first. */
static size_t find_chain(DebugInfo *info, Scope *function, uint64_t address, Scope **chain)
{
	size_t depth = 0, steps = 0;

	for (Scope *scope = function; scope && steps++ < DIE_MAX_DEPTH;
	     scope = inlined_call_in(info, scope, address)) {
		if (depth == 0 || !is_rejoined_part(scope, chain[depth - 1]))
			chain[depth++] = scope;
	}
	return depth;
}

static void append_places(DebugInfo *info, Scope *unit, Scope *function, uint64_t address,
			  GArray *places)
{
	Scope *chain[DIE_MAX_DEPTH];
	size_t depth = find_chain(info, function, address, chain);

	/* Assembly has lines but may have no functions. */
	CodePlace place = line_at(info, unit, depth ? &chain[0]->die : NULL, address);
	if (depth == 0)
		g_array_append_val(places, place);

	while (depth-- > 0) {
		Dwarf_Die *die = &chain[depth]->die;
		Name name = die_names_function(info->names, die);

		place.function = name.plain;
		place.signature = name.signature;
		place.is_rust = name.is_rust;
		place.inlined = depth > 0;
		g_array_append_val(places, place);

		place.file = debug_info_file(info, die, DW_AT_call_file);
		place.line = place.file ? die_number(die, DW_AT_call_line) : 0;
	}
}

void debug_info_code_at(DebugInfo *info, uint64_t address, GArray *places)
{
	Scope *unit = unit_at(info, address);

	if (unit)
		append_places(info, unit, function_in(info, unit, address), address, places);
}

bool debug_info_code_in(DebugInfo *info, const DebugDefinition *function, uint64_t address,
			GArray *places)
{
	Scope scope = { .die = function->die };

	if (dwarf_haspc(&scope.die, address) > 0) {
		append_places(info, function->unit, &scope, address, places);
		range_map_free(scope.children);
		return true;
	}

	Scope *unit = function->unit;
	CodePlace place = line_at(info, unit, &scope.die, address);
	const char *file = debug_info_file(info, &scope.die, DW_AT_decl_file);
	unsigned first_line = die_number(&scope.die, DW_AT_decl_line);

	/*
	 * The line is this function's only if the table has a sequence for each folded function, as
	 * with lld but not with gcc, and if it is not in an inlined call. Otherwise use the
	 * function's first line.
	 */
	if (!line_table_is_shared_at(unit->lines, address) && unit_at(info, address) == unit)
		place.file = NULL;
	if (!place.file || debug_info_die_at(info, address, 1))
		place = (CodePlace){ .file = file, .line = file ? first_line : 0 };
	g_array_append_val(places, place);
	return false;
}

static bool add_definition(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *definitions)
{
	if (dwarf_tag(die) == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration))
		g_array_append_vals(definitions, &(DebugDefinition){ .die = *die }, 1);
	return die_holds_definitions(die);
}

GArray *debug_info_definitions(DebugInfo *info)
{
	GArray *definitions = g_array_new(false, false, sizeof(DebugDefinition));
	const GArray *all = unit_index_all(info->units);

	for (unsigned i = 0, done = 0; i < all->len; i++) {
		Scope *unit = get_unit(info, &g_array_index(all, Dwarf_Die, i));
		Dwarf_Die tree = unit_tree(info, unit);

		die_walk(&tree, add_definition, definitions);
		while (done < definitions->len)
			g_array_index(definitions, DebugDefinition, done++).unit = unit;
	}
	return definitions;
}

Name debug_info_name(DebugInfo *info, Dwarf_Die *function)
{
	return die_names_function(info->names, function);
}

Dwarf_Die *debug_info_die_at(DebugInfo *info, uint64_t address, size_t level)
{
	Scope *unit = info ? unit_at(info, address) : NULL;
	Scope *chain[DIE_MAX_DEPTH];
	size_t depth =
		unit ? find_chain(info, function_in(info, unit, address), address, chain) : 0;

	return level < depth ? &chain[level]->die : NULL;
}

bool debug_info_function_at(DebugInfo *info, uint64_t address, DebugFunction *function)
{
	Scope *unit = unit_at(info, address);
	Scope *scope = unit ? function_in(info, unit, address) : NULL;
	Dwarf_Addr base, start, end;

	/* Compilers list the range with the entry point first. */
	if (!scope || dwarf_ranges(&scope->die, 0, &base, &start, &end) <= 0)
		return false;
	*function = (DebugFunction){ scope, start, die_flag(&scope->die, DW_AT_external) };
	return true;
}
