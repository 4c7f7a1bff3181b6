#include "analysis/symbols/dwarf/variables.h"

struct Variables {
	DebugInfo *info;
	GStringChunk *strings;
	Layouts *layouts;
	GHashTable *by_address; /* Address -> Variable, for the units read so far */
	unsigned units_read;
};

typedef struct {
	uint64_t address;
	Dwarf_Die die;
} Variable;

Variables *variables_new(DebugInfo *info, GStringChunk *strings)
{
	Variables *variables = g_new0(Variables, 1);

	variables->info = info;
	variables->strings = strings;
	variables->layouts = layouts_new(info);
	variables->by_address = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	return variables;
}

void variables_free(Variables *variables)
{
	g_hash_table_unref(variables->by_address);
	layouts_free(variables->layouts);
	g_free(variables);
}

static bool fixed_address(Dwarf_Die *variable, Dwarf_Addr *address)
{
	Dwarf_Attribute location, entry;
	Dwarf_Block block;
	Dwarf_Op *operations;
	size_t count;

	/* libdw keeps each expression that it parses, so rule out the automatic variables first. */
	if (!dwarf_attr(variable, DW_AT_location, &location) ||
	    dwarf_formblock(&location, &block) != 0 || block.length == 0 ||
	    (block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx &&
	     block.data[0] != DW_OP_GNU_addr_index) ||
	    dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
		return false;

	*address = operations->number;
	return operations->atom == DW_OP_addr ||
	       (dwarf_getlocation_attr(&location, operations, &entry) == 0 &&
		dwarf_formaddr(&entry, address) == 0);
}

static bool index_variable(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *by_address)
{
	Variable found = { .die = *die };

	if (dwarf_tag(die) == DW_TAG_variable && fixed_address(die, &found.address) &&
	    !g_hash_table_contains(by_address, &found.address)) {
		Variable *variable = g_memdup2(&found, sizeof(found));

		g_hash_table_insert(by_address, &variable->address, variable);
	}
	return die_holds_definitions(die);
}

const Layout *variables_find(Variables *variables, uint64_t address, DataPlace *place)
{
	Variable *variable;
	Dwarf_Die unit;

	/* Nothing says which unit defines a variable, so read units until it turns up. */
	while (!(variable = g_hash_table_lookup(variables->by_address, &address))) {
		if (!debug_info_next_unit(variables->info, &variables->units_read, &unit))
			return NULL;
		die_walk(&unit, index_variable, variables->by_address);
	}

	const char *name = dwarf_diename(&variable->die);
	const char *file = debug_info_file(variables->info, &variable->die, DW_AT_decl_file);

	*place = (DataPlace){
		.name = name ? name_intern(variables->strings, name) : NULL,
		.file = file,
		.line = file ? die_number(&variable->die, DW_AT_decl_line) : 0,
	};
	return layout_of_variable(variables->layouts, &variable->die);
}
