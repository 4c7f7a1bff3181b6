#include "planner/selection.h"

#include "analysis/for-each.h"

void selection_visit_symbols(Elf *elf, SymbolVisitor *visit, void *data)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	while (elf_file_next_section(elf, &section, &header)) {
		bool has_symbols = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
		Elf_Data *table = has_symbols ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (name)
				visit(&symbol, name, data);
		}
	}
}

static void note_if_indirect(const GElf_Sym *symbol, const char *name G_GNUC_UNUSED, void *set)
{
	if (symbol->st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		g_hash_table_add(set, (void *)symbol->st_value);
}

/* gcc may split NAME.part.0 off a function, which then calls it. That is not a second call. */
static bool is_part_of_another(const SymbolTable *table, const ElfSymbol *symbol)
{
	const char *suffix = strstr(symbol->name, ".part.");
	g_autofree char *whole = suffix ? g_strndup(symbol->name, suffix - symbol->name) : NULL;

	return symbol->owner != symbol->start || strstr(symbol->name, ".cold") ||
	       (whole && g_hash_table_contains(table->functions_by_name, whole));
}

void selection_request(Binary *binary, Patterns *patterns, GArray *requests)
{
	const SymbolTable *table = binary->files.symbols;
	g_autoptr(GHashTable) resolvers = g_hash_table_new(NULL, NULL);
	Request *previous = NULL;

	selection_visit_symbols(binary->elf, note_if_indirect, resolvers);
	for_each_item(const ElfSymbol *, symbol, table->all_functions) {
		Request request = { .symbol = symbol, .kind = PATCH_TRACED };

		if (is_part_of_another(table, symbol) ||
		    !patterns_match(patterns, name_from_symbol(binary->strings, symbol->name),
				    symbol->name, &request.watches))
			continue;
		/* The table is sorted by address, so a function's other names follow its first. */
		if (previous && previous->symbol->start == symbol->start) {
			previous->watches |= request.watches;
			continue;
		}
		if (g_hash_table_contains(resolvers, (void *)symbol->start))
			request.outcome = PATCH_INDIRECT;
		g_array_append_val(requests, request);
		previous = &g_array_index(requests, Request, requests->len - 1);
	}
}

struct refusal {
	Binary *binary;
	Patterns *patterns;
	GArray *requests;
};

static void refuse(const GElf_Sym *raw, const char *name, void *data)
{
	const struct refusal *refusal = data;
	ElfSymbol symbol = { .name = name, .start = raw->st_value };
	Request request = { .kind = PATCH_TRACED, .outcome = PATCH_IN_GLIBC };

	if (raw->st_shndx == SHN_UNDEF ||
	    (GELF_ST_TYPE(raw->st_info) != STT_FUNC &&
	     GELF_ST_TYPE(raw->st_info) != STT_GNU_IFUNC) ||
	    !patterns_match(refusal->patterns, name_from_symbol(refusal->binary->strings, name),
			    name, &request.watches))
		return;
	request.symbol = g_memdup2(&symbol, sizeof symbol);
	g_array_append_val(refusal->requests, request);
}

void selection_refuse_glibc(Binary *binary, Patterns *patterns, GArray *requests)
{
	selection_visit_symbols(binary->elf, refuse,
				&(struct refusal){ binary, patterns, requests });
}
