#include "analysis/symbols/function-search.h"

#include <string.h>

#include "analysis/for-each.h"
#include "analysis/symbols/binary.h"

/* This name stands for the target of a jump through a pointer. */
#define ANYWHERE "*"

struct search {
	Binary *binary;
	const char *typed;
	FunctionFacts *facts;
	GHashTable *jumps; /* A function's name -> those that it jumps to. */
	GPtrArray *reached;
	GPtrArray *pending; /* The symbols of the functions whose code is to be scanned. */
	bool found;
};

/* Tracks which compiled function a walk is in, and whether it is inside the wanted function. */
struct position {
	struct search *search;
	Dwarf_Die *function;
	bool is_wanted;
	unsigned depth;
};

void function_facts_init(FunctionFacts *facts)
{
	*facts = (FunctionFacts){
		.tail_callees = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.containers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
}

void function_facts_deinit(FunctionFacts *facts)
{
	g_hash_table_unref(facts->tail_callees);
	g_hash_table_unref(facts->containers);
}

/* This also drops ABI tags, such as "[abi:cxx11]". */
static char *without_template_arguments(const char *name)
{
	GString *bare = g_string_new(NULL);
	unsigned depth = 0;

	for (const char *at = name; *at; at++) {
		bool is_operator = g_str_has_suffix(bare->str, "operator") ||
				   g_str_has_suffix(bare->str, "operator<");

		if ((*at == '<' && !is_operator) || g_str_has_prefix(at, "[abi:"))
			depth++;
		else if (depth == 0)
			g_string_append_c(bare, *at);
		else if (*at == '>' || *at == ']')
			depth--;
	}
	return g_string_free(bare, false);
}

static bool ends_in(const char *name, const char *typed)
{
	if (!name || !g_str_has_suffix(name, typed))
		return false;

	size_t start = strlen(name) - strlen(typed);

	return start == 0 || name[start - 1] == ':';
}

bool function_name_matches(const char *typed, const char *function, const char *signature)
{
	if (ends_in(function, typed) || ends_in(signature, typed))
		return true;

	g_autofree char *bare =
		function && strpbrk(function, "<[") ? without_template_arguments(function) : NULL;

	return ends_in(bare, typed);
}

/* DW_AT_name rules out most functions, and is far cheaper to get than the qualified name. */
static bool is_wanted(const struct search *search, Dwarf_Die *function)
{
	const char *own = die_string(function, DW_AT_name);

	if (!own || !memmem(search->typed, strlen(search->typed), own, strcspn(own, "<")))
		return false;

	Name name = debug_info_name(search->binary->debug_info, function);

	return function_name_matches(search->typed, name.plain, name.signature);
}

static void add_tail_call(const struct position *position, Dwarf_Die *call)
{
	struct search *search = position->search;
	DebugInfo *info = search->binary->debug_info;
	const char *from = debug_info_name(info, position->function).plain;
	Dwarf_Die callee;
	const char *name = die_callee(call, &callee) ? debug_info_name(info, &callee).plain : NULL;
	char *to = (char *)(name ? name : ANYWHERE);

	if (position->is_wanted)
		g_ptr_array_add(search->reached, to);
	if (!from)
		return;
	if (!g_hash_table_contains(search->jumps, from))
		g_hash_table_insert(search->jumps, (char *)from, g_ptr_array_new());
	g_ptr_array_add(g_hash_table_lookup(search->jumps, from), to);
}

static void add_container(const struct search *search, Dwarf_Die *function)
{
	const char *name = debug_info_name(search->binary->debug_info, function).plain;

	if (name)
		g_hash_table_add(search->facts->containers, g_strdup(name));
}

/* Returns whether the function's debug information claims to list all of its tail calls. */
static bool describes_jumps(Binary *binary, const ElfSymbol *symbol)
{
	static const unsigned flags[] = { DW_AT_call_all_calls, DW_AT_call_all_tail_calls,
					  DW_AT_GNU_all_call_sites, DW_AT_GNU_all_tail_call_sites };
	Dwarf_Die *die = debug_info_die_at(binary->debug_info, symbol->start, 0);

	/* At a folded address the DIE may belong to another function. */
	for (size_t i = 0; die && !symbol->next_alias && i < G_N_ELEMENTS(flags); i++) {
		if (dwarf_hasattr(die, flags[i]))
			return die_unit_has_types(die);
	}
	return false;
}

/*
 * Collects the targets of the jumps in a part of a function, trying every byte as an instruction.
 * This is needed even if DWARF claims to list the tail calls, because clang leaves out those to
 * functions such as malloc. But only DWARF can tell a tail call through a pointer from a switch
 * statement, so indirect jumps count only where it has no list.
 */
static void scan_jumps(const struct search *search, const ElfSymbol *function, uint64_t start,
		       uint64_t end)
{
	Binary *binary = search->binary;

	if (!imports_has_code_at(binary_imports(binary), end - 1))
		return;

	bool is_described = search->found && describes_jumps(binary, function);

	for (uint64_t at = start; at < end; at++) {
		uint64_t target;
		const char *import = imports_jump_at(binary->imports, at, &target);
		const ElfSymbol *callee = binary_symbol_at(binary, target);
		size_t count;

		if (import) {
			g_ptr_array_add(search->reached,
					(char *)name_from_symbol(binary->strings, import).plain);
		} else if (callee && callee->start == target && callee->owner != function->owner) {
			const CodePlace *places = binary_code_at(binary, target, &count);

			g_ptr_array_add(search->reached, (char *)places[count - 1].function);
			g_ptr_array_add(search->pending, (void *)callee);
		} else if (!is_described && imports_may_jump_anywhere(binary->imports, at)) {
			g_ptr_array_add(search->reached, ANYWHERE);
		}
	}
}

static void scan_inlined(const struct search *search, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		const ElfSymbol *container = binary_symbol_at(search->binary, start);

		if (container)
			scan_jumps(search, container, start, MIN(end, container->end));
	}
}

static bool visit(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *data)
{
	const struct position *position = data;
	int tag = dwarf_tag(die);

	if (die_is_call_site(die) && position->function &&
	    (dwarf_hasattr(die, DW_AT_call_tail_call) || dwarf_hasattr(die, DW_AT_GNU_tail_call)))
		add_tail_call(position, die);
	if ((tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) ||
	    !(dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)))
		return die_holds_definitions(die) || tag == DW_TAG_try_block ||
		       tag == DW_TAG_catch_block;

	bool is_inlined = tag == DW_TAG_inlined_subroutine;
	struct position inner = {
		.search = position->search,
		.function = is_inlined ? position->function : die,
		.is_wanted =
			(is_inlined && position->is_wanted) || is_wanted(position->search, die),
		.depth = position->depth + 1,
	};

	position->search->found |= inner.is_wanted;
	if (inner.is_wanted && !position->is_wanted && inner.function)
		add_container(position->search, inner.function);
	if (inner.is_wanted && !position->is_wanted && is_inlined)
		scan_inlined(position->search, die);
	if (inner.depth < DIE_MAX_DEPTH)
		die_walk(die, visit, &inner);
	return false;
}

/*
 * Searches the symbol table, which has the aliases and folded functions that DWARF lacks, and scans
 * the code of each match and of what it jumps to. Returns whether any function was scanned.
 */
static bool search_symbols(const struct search *search)
{
	Binary *binary = search->binary;
	const GPtrArray *functions = binary->files.symbols->all_functions;
	GPtrArray *pending = search->pending;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autofree char *plain = g_strndup(search->typed, strcspn(search->typed, "("));
	g_autofree char *bare = name_bare(plain);

	for_each_item(const ElfSymbol *, symbol, functions) {
		/* A mangled name contains the bare name, except for an operator. */
		if (!strstr(symbol->name, bare + (bare[0] == '~')) &&
		    !g_str_has_prefix(bare, "operator"))
			continue;

		Name name = name_from_symbol(binary->strings, symbol->name);

		if (function_name_matches(search->typed, name.plain, name.signature))
			g_ptr_array_add(pending, (void *)binary_symbol_at(binary, symbol->start));
	}
	for_each_item(const ElfSymbol *, function, pending) {
		if (g_hash_table_add(seen, (void *)function))
			scan_jumps(search, function, function->start, function->end);
	}
	return pending->len > 0;
}

static void follow_jumps(const struct search *search)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for_each_item(char *, name, search->reached) {
		GPtrArray *further = g_hash_table_lookup(search->jumps, name);

		if (!g_hash_table_add(seen, name))
			continue;
		search->facts->jumps_anywhere |= g_str_equal(name, ANYWHERE);
		g_hash_table_add(search->facts->tail_callees, g_strdup(name));
		if (further)
			g_ptr_array_extend(search->reached, further, NULL, NULL);
	}
}

/* debug-info.c leaves out a split unit whose file could block, so that unit has no lines. */
static bool is_indexed(Binary *binary, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;
	size_t count;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;) {
		if (start && binary_code_at(binary, start, &count)->file)
			return true;
	}
	return false;
}

static bool has_jit_function(const Binary *jit, const char *typed)
{
	for_each_value(const GArray *, places, jit->places) {
		const CodePlace *place = &g_array_index(places, CodePlace, 0);

		if (function_name_matches(typed, place->function, place->signature))
			return true;
	}
	return false;
}

FunctionPresence function_search(Binary *binary, const char *typed, FunctionFacts *facts)
{
	if (binary->jit_addresses)
		return has_jit_function(binary, typed) ? FUNCTION_SYMBOL_ONLY : FUNCTION_ABSENT;

	Dwarf *dwarf = binary_dwarf(binary);
	g_autoptr(GHashTable) jumps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							    (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GPtrArray) reached = g_ptr_array_new();
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	struct search search = { binary, typed, facts, jumps, reached, pending, false };
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
		Dwarf_Die split;

		if (!die.addr || type == DW_UT_type)
			continue;
		if (type == DW_UT_skeleton && is_indexed(binary, &die) &&
		    dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
		    split.addr)
			die = split;
		die_walk(&die, visit, &(struct position){ .search = &search });
	}

	bool has_symbol = binary_load(binary) && search_symbols(&search);

	follow_jumps(&search);
	return search.found ? FUNCTION_DESCRIBED
	       : has_symbol ? FUNCTION_SYMBOL_ONLY
			    : FUNCTION_ABSENT;
}

void function_search_suggest(Binary *binary, Suggestions *suggestions)
{
	if (!binary_load(binary))
		return;

	const GPtrArray *functions = binary->files.symbols->all_functions;

	for_each_item(const ElfSymbol *, symbol, functions)
		suggestions_consider(suggestions,
				     name_from_symbol(binary->strings, symbol->name).plain);

	g_autoptr(GArray) definitions =
		binary->debug_info ? debug_info_definitions(binary->debug_info) : NULL;

	for (unsigned i = 0; definitions && i < definitions->len; i++) {
		Dwarf_Die *die = &g_array_index(definitions, DebugDefinition, i).die;

		if (dwarf_diename(die) && dwarf_hasattr(die, DW_AT_inline))
			suggestions_consider(suggestions, dwarf_diename(die));
	}
}
