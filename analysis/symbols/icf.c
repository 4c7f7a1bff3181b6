#include "analysis/symbols/icf.h"

#include "analysis/for-each.h"
#include "analysis/symbols/binary.h"
#include "analysis/symbols/function-search.h"
#include "analysis/symbols/names/standard-library.h"

#include <string.h>

#define NAMES_JOINED_MAX 3

/* A key of @places has the index of the chosen candidate in the unused top bits of the address. */
#define CHOICE_SHIFT 48
#define NO_CHOICE 0xffffU

typedef struct {
	Name name;
	DebugDefinition definition; /* Its unit is NULL if DWARF has no definition. */
} Candidate;

/* A group is the symbols at one address. */
typedef struct {
	GArray *names;
	GArray *candidates; /* The distinct functions, without aliases. NULL until needed. */
} Group;

struct Icf {
	GHashTable *groups;      /* The first ElfSymbol -> Group */
	GHashTable *definitions; /* A bare name -> GArray of DebugDefinition. NULL until needed. */
	GHashTable *callees;     /* The address of a call -> the Name that it was meant for */
	GHashTable *places;      /* An address and a choice -> GArray of CodePlace */
};

static void group_free(void *data)
{
	Group *group = data;

	g_clear_pointer(&group->candidates, g_array_unref);
	g_array_unref(group->names);
	g_free(group);
}

static Icf *icf_of(Binary *binary)
{
	if (binary->icf)
		return binary->icf;
	binary->icf = g_new(Icf, 1);
	*binary->icf = (Icf){
		.groups = g_hash_table_new_full(NULL, NULL, NULL, group_free),
		.callees = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	};
	return binary->icf;
}

void icf_free(Icf *icf)
{
	g_hash_table_unref(icf->places);
	g_hash_table_unref(icf->callees);
	g_clear_pointer(&icf->definitions, g_hash_table_unref);
	g_hash_table_unref(icf->groups);
	g_free(icf);
}

/* @first may be NULL. */
static Group *group_of(Binary *binary, const ElfSymbol *first)
{
	Group *group = g_hash_table_lookup(icf_of(binary)->groups, first);

	if (group)
		return group;
	group = g_new0(Group, 1);
	group->names = g_array_new(false, false, sizeof(Name));
	for (const ElfSymbol *symbol = first; symbol; symbol = symbol->next_alias) {
		Name name = name_from_symbol(binary->strings, symbol->name);

		g_array_append_val(group->names, name);
	}
	g_hash_table_insert(binary->icf->groups, (void *)first, group);
	return group;
}

const GArray *icf_names_at(Binary *binary, uint64_t address)
{
	return group_of(binary, binary_symbol_at(binary, address))->names;
}

static GHashTable *index_definitions(DebugInfo *info)
{
	g_autoptr(GArray) all = debug_info_definitions(info);
	GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						    (GDestroyNotify)g_array_unref);

	for_each_element(DebugDefinition *, definition, all) {
		const char *name = dwarf_diename(&definition->die);
		g_autofree char *bare = name ? name_bare(name) : NULL;
		GArray *matches = bare ? g_hash_table_lookup(by_name, bare) : NULL;

		if (bare && !matches) {
			matches = g_array_new(false, false, sizeof(DebugDefinition));
			g_hash_table_insert(by_name, g_steal_pointer(&bare), matches);
		}
		if (matches)
			g_array_append_val(matches, *definition);
	}
	return by_name;
}

static bool has_other_code(Binary *binary, Dwarf_Die *die, uint64_t address)
{
	Dwarf_Addr base, start, end;

	return dwarf_ranges(die, 0, &base, &start, &end) > 0 && binary_symbol_at(binary, start) &&
	       dwarf_haspc(die, address) <= 0;
}

/*
 * Finds the definition of the function called @name. gold leaves each folded function its
 * addresses, but lld and gcc leave them only to the one that is kept. So a definition without
 * addresses can match too.
 */
static DebugDefinition find_definition(Binary *binary, Name name, uint64_t address)
{
	Icf *icf = binary->icf;
	DebugDefinition best = { 0 };
	int best_score = -1;

	if (!binary->debug_info)
		return best;
	if (!icf->definitions)
		icf->definitions = index_definitions(binary->debug_info);

	g_autofree char *bare = name_bare(name.plain);
	const GArray *matches = g_hash_table_lookup(icf->definitions, bare);

	for (unsigned i = 0; matches && i < matches->len; i++) {
		DebugDefinition *definition = &g_array_index(matches, DebugDefinition, i);
		Name own = debug_info_name(binary->debug_info, &definition->die);
		int score = (own.signature == name.signature) * 2 +
			    (dwarf_haspc(&definition->die, address) > 0);

		if (own.plain && function_name_matches(own.plain, name.plain, NULL) &&
		    score > best_score && !has_other_code(binary, &definition->die, address)) {
			best = *definition;
			best_score = score;
		}
	}
	return best;
}

/* Returns true for names such as malloc and __libc_malloc. */
static bool look_like_aliases(const char *first, const char *second)
{
	first += strspn(first, "_");
	second += strspn(second, "_");
	return (first != second && g_str_has_suffix(first, second)) ||
	       g_str_has_suffix(second, first);
}

/*
 * Returns false for an alias, which is only a second name for a function and has no definition.
 * @is_described says whether the debug information is full enough to have every definition.
 */
static bool is_distinct_function(const Group *group, const ElfSymbol *symbol,
				 const Candidate *candidate, bool is_described)
{
	bool is_certain = candidate->definition.unit || name_is_mangled(symbol->name);

	for (unsigned i = 0; i < group->candidates->len; i++) {
		Name other = g_array_index(group->candidates, Candidate, i).name;

		/* A C++ constructor has several symbols. */
		if (other.signature == candidate->name.signature ||
		    (!is_certain && look_like_aliases(other.plain, candidate->name.plain)))
			return false;
	}
	return is_certain || (!is_described && !symbol->weak);
}

static bool has_several_functions(const Group *group)
{
	for (unsigned i = 1; i < group->names->len; i++) {
		if (g_array_index(group->names, Name, i).signature !=
		    g_array_index(group->names, Name, 0).signature)
			return true;
	}
	return false;
}

/* Returns NULL unless functions were folded at @address. */
static const GArray *candidates_at(Binary *binary, uint64_t address)
{
	const ElfSymbol *symbol = binary_symbol_at(binary, address);
	Group *group = symbol && symbol->next_alias ? group_of(binary, symbol) : NULL;

	if (!group || !has_several_functions(group))
		return NULL;
	if (!group->candidates) {
		Dwarf_Die *kept = debug_info_die_at(binary->debug_info, address, 0);
		bool is_described = kept && die_unit_has_types(kept);

		group->candidates = g_array_new(false, false, sizeof(Candidate));
		for (unsigned i = 0; symbol; symbol = symbol->next_alias, i++) {
			Candidate candidate = { .name = g_array_index(group->names, Name, i) };

			candidate.definition =
				find_definition(binary, candidate.name, symbol->start);
			if (is_distinct_function(group, symbol, &candidate, is_described))
				g_array_append_val(group->candidates, candidate);
		}
	}
	return group->candidates->len > 1 ? group->candidates : NULL;
}

typedef struct {
	uint64_t return_address;
	Dwarf_Die callee;
} CallSearch;

static bool find_call(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *data)
{
	CallSearch *search = data;

	if (die_is_call_site(die) && die_return_address(die) == search->return_address)
		die_callee(die, &search->callee);
	return !search->callee.addr;
}

/* Returns the function that the call at @address was meant for. Its strings are NULL if unknown. */
static Name find_callee(Binary *binary, uint64_t address)
{
	/* If the caller was folded too, the call stands for several calls. */
	if (!binary_symbol_at(binary, address) || candidates_at(binary, address))
		return (Name){ 0 };

	const char *import = binary_imported_callee(binary, address + 1);
	Dwarf_Die *function = debug_info_die_at(binary->debug_info, address, 0);
	CallSearch search = { .return_address = address + 1 };

	if (import)
		return name_from_symbol(binary->strings, import);
	if (function)
		die_walk(function, find_call, &search);
	return search.callee.addr ? debug_info_name(binary->debug_info, &search.callee)
				  : (Name){ 0 };
}

static unsigned choose_candidate(const GArray *candidates, Binary *caller, uint64_t address)
{
	GHashTable *callees = icf_of(caller)->callees;
	Name *callee = g_hash_table_lookup(callees, GSIZE_TO_POINTER(address));
	unsigned choice = NO_CHOICE, matches = 0;

	if (!callee) {
		callee = g_new(Name, 1);
		*callee = find_callee(caller, address);
		g_hash_table_insert(callees, GSIZE_TO_POINTER(address), callee);
	}
	for (unsigned i = 0; i < MIN(candidates->len, NO_CHOICE); i++) {
		Name name = g_array_index(candidates, Candidate, i).name;

		if (name.signature == callee->signature)
			return i;
		/* The debug information and the demangler may spell a type differently. */
		if (name.plain == callee->plain && matches++ == 0)
			choice = i;
	}
	return matches == 1 ? choice : NO_CHOICE;
}

static CodePlace place_of(Name name)
{
	return (CodePlace){ .function = name.plain,
			    .signature = name.signature,
			    .is_rust = name.is_rust };
}

static void describe_chosen(Binary *binary, uint64_t address, const Candidate *candidate,
			    GArray *places)
{
	CodePlace place = place_of(candidate->name);
	bool is_exact = false;

	if (candidate->definition.unit)
		is_exact = debug_info_code_in(binary->debug_info, &candidate->definition, address,
					      places);
	if (places->len == 0)
		g_array_append_val(places, place);

	CodePlace *outermost = &g_array_index(places, CodePlace, places->len - 1);

	if (!outermost->function || code_place_may_be_bare(outermost)) {
		outermost->function = place.function;
		outermost->signature = place.signature;
	}
	outermost->folding = is_exact ? FOLDING_RESOLVED : FOLDING_NAMED;
}

/* Appends one place that lists the candidates. It leaves out the standard library's, if it can. */
static void describe_all(Binary *binary, const GArray *candidates, GArray *places)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GString) text = g_string_new(NULL);
	CodePlace place = place_of(g_array_index(candidates, Candidate, 0).name);

	for (unsigned i = 0; i < candidates->len; i++) {
		CodePlace candidate = place_of(g_array_index(candidates, Candidate, i).name);

		if (!standard_library_has(&candidate) &&
		    !g_ptr_array_find(names, candidate.function, NULL))
			g_ptr_array_add(names, (char *)candidate.function);
	}
	for (unsigned i = 0; i < MIN(names->len, NAMES_JOINED_MAX); i++)
		g_string_append_printf(text, "%s%s", i ? " or " : "", (char *)names->pdata[i]);
	if (names->len > NAMES_JOINED_MAX)
		g_string_append_printf(text, " or %u more", names->len - NAMES_JOINED_MAX);
	if (names->len == 1 && !standard_library_has(&place))
		place.signature = place.function;
	else if (names->len == 1)
		g_string_append(text, " or a library function");
	if (names->len > 0)
		place.function = place.signature = name_intern(binary->strings, text->str);
	place.folding = FOLDING_UNRESOLVED;
	g_array_append_val(places, place);
}

const CodePlace *icf_code_at(Binary *binary, uint64_t address, Binary *caller,
			     uint64_t caller_address, size_t *count)
{
	const GArray *candidates = candidates_at(binary, address);

	if (!candidates)
		return binary_code_at(binary, address, count);

	unsigned choice = caller ? choose_candidate(candidates, caller, caller_address) : NO_CHOICE;
	void *key = GSIZE_TO_POINTER(address ^ (uint64_t)choice << CHOICE_SHIFT);
	GArray *places = g_hash_table_lookup(binary->icf->places, key);

	if (!places) {
		places = g_array_new(false, false, sizeof(CodePlace));
		if (choice == NO_CHOICE)
			describe_all(binary, candidates, places);
		else
			describe_chosen(binary, address,
					&g_array_index(candidates, Candidate, choice), places);
		g_array_index(places, CodePlace, places->len - 1).offset =
			address - binary_symbol_at(binary, address)->start;
		g_hash_table_insert(binary->icf->places, key, places);
	}
	*count = places->len;
	return &g_array_index(places, CodePlace, 0);
}
