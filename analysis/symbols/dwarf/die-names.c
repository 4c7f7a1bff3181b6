#include "analysis/symbols/dwarf/die-names.h"

/* One name may use at most this many DIEs, because corrupt types and scopes can form cycles. */
#define MAX_STEPS 512

struct DieNames {
	GStringChunk *strings;
	GHashTable *functions; /* Dwarf_Die.addr -> Name */

	/* DIEs do not point to their parents, and libdw searches the whole unit for each one. */
	GHashTable *parents;       /* Dwarf_Die.addr -> the parent's Dwarf_Die.addr */
	GHashTable *indexed_units; /* The set of each Dwarf_CU that @parents covers. */
};

typedef struct {
	DieNames *names;
	GString *text;
	unsigned steps;
} Writer;

static void write_qualified(Writer *writer, Dwarf_Die *die);
static void write_type_of(Writer *writer, Dwarf_Die *die);

DieNames *die_names_new(GStringChunk *strings)
{
	DieNames *names = g_new(DieNames, 1);

	names->strings = strings;
	names->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	names->parents = g_hash_table_new(NULL, NULL);
	names->indexed_units = g_hash_table_new(NULL, NULL);
	return names;
}

void die_names_free(DieNames *names)
{
	g_hash_table_unref(names->indexed_units);
	g_hash_table_unref(names->parents);
	g_hash_table_unref(names->functions);
	g_free(names);
}

static bool index_parent(Dwarf_Die *die, Dwarf_Die *parent, void *parents)
{
	bool holds_definitions = die_holds_definitions(die);

	if (die_holds_definitions(parent) &&
	    (holds_definitions || dwarf_tag(die) == DW_TAG_typedef))
		g_hash_table_insert(parents, die->addr, parent->addr);
	return holds_definitions;
}

/* Returns false at the top level of a unit. */
static bool find_parent(DieNames *names, Dwarf_Die *die, Dwarf_Die *parent)
{
	Dwarf_Die unit;

	if (g_hash_table_add(names->indexed_units, die->cu) && dwarf_diecu(die, &unit, NULL, NULL))
		die_walk(&unit, index_parent, names->parents);

	void *found = g_hash_table_lookup(names->parents, die->addr);

	return found && dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), found, parent);
}

static const char *mangled_name(Dwarf_Die *die)
{
	const char *symbol = die_string(die, DW_AT_linkage_name);

	if (!symbol)
		symbol = die_string(die, DW_AT_MIPS_linkage_name);

	/* A linkage name that is not mangled is an assembler label, like glibc's __GI_ names. */
	return symbol && name_is_mangled(symbol) ? symbol : NULL;
}

static void write_unnamed(Writer *writer, Dwarf_Die *die)
{
	bool is_lambda = false;
	Dwarf_Die member;

	if (dwarf_tag(die) == DW_TAG_namespace) {
		g_string_append(writer->text, "(anonymous namespace)");
		return;
	}
	for_each_child(member, die) {
		const char *name = dwarf_diename(&member);

		is_lambda |= name && g_str_has_prefix(name, "operator()") &&
			     die_flag(&member, DW_AT_artificial);
	}
	g_string_append(writer->text, is_lambda ? "{lambda" : "{unnamed type");

	/* DWARF lacks the number that the mangler gives to an unnamed type, so use its line. */
	Dwarf_Word line = die_number(die, DW_AT_decl_line);
	if (line)
		g_string_append_printf(writer->text, "@%u", (unsigned)line);
	g_string_append_c(writer->text, '}');
}

static void write_scopes_around(Writer *writer, Dwarf_Die *die)
{
	Dwarf_Die inner = *die, scope;

	while (find_parent(writer->names, &inner, &scope) && ++writer->steps < MAX_STEPS) {
		if (dwarf_tag(&scope) != DW_TAG_lexical_block) {
			write_qualified(writer, &scope);
			g_string_append(writer->text, "::");
			return;
		}
		inner = scope;
	}
}

static void write_qualified(Writer *writer, Dwarf_Die *die)
{
	const char *symbol = dwarf_tag(die) == DW_TAG_subprogram ? mangled_name(die) : NULL;

	if (symbol) {
		g_string_append(writer->text,
				name_from_symbol(writer->names->strings, symbol).plain);
		return;
	}

	/* With -fdebug-types-section, a class is a stub that points to its own type unit. */
	Dwarf_Die whole;
	Dwarf_Die declaration =
		die_declaration(die_reference(die, DW_AT_signature, &whole) ? &whole : die);
	const char *name = dwarf_diename(&declaration);

	write_scopes_around(writer, &declaration);
	if (name)
		g_string_append(writer->text, name);
	else
		write_unnamed(writer, &declaration);
}

static bool write_parameter(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *data)
{
	Writer *writer = data;
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_GNU_formal_parameter_pack)
		return true;
	if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters) ||
	    die_flag(die, DW_AT_artificial))
		return false;

	if (writer->text->str[writer->text->len - 1] != '(')
		g_string_append(writer->text, ", ");

	/* A parameter's top-level const is not part of the function's type. */
	Dwarf_Die type;
	if (tag == DW_TAG_unspecified_parameters)
		g_string_append(writer->text, "...");
	else if (die_reference(die, DW_AT_type, &type) && dwarf_tag(&type) == DW_TAG_const_type)
		write_type_of(writer, &type);
	else
		write_type_of(writer, die);
	return false;
}

static void write_parameters(Writer *writer, Dwarf_Die *function)
{
	g_string_append_c(writer->text, '(');
	die_walk(function, write_parameter, writer);
	g_string_append_c(writer->text, ')');
}

/* Returns what a derived type adds to the name of its base type, or NULL for any other @tag. */
static const char *type_suffix(int tag)
{
	static const char *const suffixes[] = {
		[DW_TAG_pointer_type] = "*",    [DW_TAG_ptr_to_member_type] = " ::*",
		[DW_TAG_reference_type] = "&",  [DW_TAG_rvalue_reference_type] = "&&",
		[DW_TAG_const_type] = " const", [DW_TAG_volatile_type] = " volatile",
		[DW_TAG_array_type] = "[]",     [DW_TAG_restrict_type] = "",
		[DW_TAG_subroutine_type] = "",
	};

	return (unsigned)tag < G_N_ELEMENTS(suffixes) ? suffixes[tag] : NULL;
}

static void write_type_of(Writer *writer, Dwarf_Die *die)
{
	Dwarf_Die type;

	if (++writer->steps >= MAX_STEPS)
		return;
	if (!die_reference(die, DW_AT_type, &type)) {
		g_string_append(writer->text, "void");
		return;
	}

	const char *suffix = type_suffix(dwarf_tag(&type));
	if (!suffix) {
		write_qualified(writer, &type);
		return;
	}
	write_type_of(writer, &type);
	g_string_append(writer->text, suffix);
	if (dwarf_tag(&type) == DW_TAG_subroutine_type)
		write_parameters(writer, &type);
}

static bool is_const_method(Dwarf_Die *function)
{
	Dwarf_Die die;

	if (!die_reference(function, DW_AT_object_pointer, &die) ||
	    !die_reference(&die, DW_AT_type, &die) || dwarf_peel_type(&die, &die) != 0)
		return false;
	return die_reference(&die, DW_AT_type, &die) && dwarf_tag(&die) == DW_TAG_const_type;
}

static bool is_cxx(Dwarf_Word language)
{
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static Name make_name(DieNames *names, Dwarf_Die *function)
{
	const char *symbol = mangled_name(function);
	const char *bare = dwarf_diename(function);

	if (symbol)
		return name_from_symbol(names->strings, symbol);
	if (!bare)
		return (Name){ 0 };

	Dwarf_Die declaration = die_declaration(function), scope;
	Dwarf_Word language = die_language(&declaration);

	/* The bare name is right outside C++, and for main and extern "C" functions. */
	if (!is_cxx(language ? language : die_language(function)) ||
	    (die_flag(function, DW_AT_external) && !find_parent(names, &declaration, &scope)))
		return name_from_symbol(names->strings, bare);

	g_autoptr(GString) text = g_string_new(NULL);
	Writer writer = { .names = names, .text = text };
	Name name = { 0 };

	write_qualified(&writer, &declaration);
	name.plain = name_intern(names->strings, text->str);
	write_parameters(&writer, &declaration);
	if (is_const_method(function))
		g_string_append(text, " const");
	name.signature = name_intern(names->strings, text->str);
	return name;
}

Name die_names_function(DieNames *names, Dwarf_Die *function)
{
	Dwarf_Die origin;

	/* Cache by the origin, so that all inlined copies of a function are demangled once. */
	if (dwarf_tag(function) != DW_TAG_inlined_subroutine ||
	    !die_reference(function, DW_AT_abstract_origin, &origin))
		origin = *function;

	Name *name = g_hash_table_lookup(names->functions, origin.addr);
	if (!name) {
		name = g_new(Name, 1);
		*name = make_name(names, function);
		g_hash_table_insert(names->functions, origin.addr, name);
	}
	return *name;
}
