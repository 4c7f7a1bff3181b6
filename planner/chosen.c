#include "planner/chosen.h"

#include "analysis/for-each.h"
#include "planner/selection.h"

#define ENTER_HOOK "__cyg_profile_func_enter"

struct search {
	Binary *binary;
	Patterns *patterns;
	GArray *chosen;
	bool is_instrumented;
};

static void try_name(const struct search *search, uint64_t address, Name name)
{
	struct chosen_function function = { address, patterns_choose(search->patterns, name) };

	if (function.choice != CALL_CHOICE_NONE)
		g_array_append_val(search->chosen, function);
}

/*
 * A hook may name a function of a module that is not instrumented, if it was inlined elsewhere. An
 * executable that is not position-independent then gives the address of a PLT entry, which is the
 * value of an undefined symbol.
 */
static void try_symbol(const GElf_Sym *symbol, const char *name, void *data)
{
	struct search *search = data;

	search->is_instrumented |= g_str_has_prefix(name, ENTER_HOOK);
	if (symbol->st_value && GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
		try_name(search, symbol->st_value, name_from_symbol(search->binary->strings, name));
}

/* Reports prefer the names in the debug information, which differ for lambdas, for example. */
static void try_debug_names(const struct search *search)
{
	for_each_item(const ElfSymbol *, symbol, search->binary->files.symbols->all_functions) {
		size_t count;
		const CodePlace *places = binary_code_at(search->binary, symbol->start, &count);
		const CodePlace *outermost = &places[count - 1];

		if (outermost->function)
			try_name(search, symbol->start,
				 (Name){ outermost->function, .signature = outermost->signature });
	}
}

/* If a function has several names, one that is excluded comes first. */
static int compare_functions(const void *first, const void *second)
{
	const struct chosen_function *a = first, *b = second;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (int)b->choice - (int)a->choice;
}

static GArray *sort_uniquely(GArray *chosen)
{
	struct chosen_function *functions = (struct chosen_function *)chosen->data;
	unsigned count = 0;

	g_array_sort(chosen, compare_functions);
	for (unsigned i = 0; i < chosen->len; i++) {
		if (!count || functions[count - 1].address != functions[i].address)
			functions[count++] = functions[i];
	}
	return g_array_set_size(chosen, count);
}

GArray *chosen_list(Binary *binary, Patterns *patterns)
{
	struct search search = { binary, patterns,
				 g_array_new(false, false, sizeof(struct chosen_function)), false };

	if (!patterns_filter_calls(patterns))
		return search.chosen;
	selection_visit_symbols(binary->elf, try_symbol, &search);
	if (!patterns_is_glibc(binary->path) &&
	    (search.is_instrumented || patterns_concern_module(patterns)) && binary_load(binary))
		try_debug_names(&search);
	return sort_uniquely(search.chosen);
}
