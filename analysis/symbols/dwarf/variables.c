#include "analysis/symbols/dwarf/variables.h"

#include "analysis/symbols/dwarf/layout.h"

#include <inttypes.h>
#include <string.h>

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

#define MAX_STEPS 32

/* This bounds the search, because nested unions have exponentially many paths. */
#define MAX_WORK 100000

/*
 * Says how well a path explains the address, worst first. Among overlapping members the best wins.
 */
typedef enum {
	FIT_NONE,
	FIT_PADDING,
	FIT_GUESS, /* The address may be in an object of unknown size. */
	FIT_INSIDE,
	FIT_SCALAR,
	FIT_LOCK,
} Fit;

typedef struct {
	const char *member; /* NULL for an index. */
	uint64_t index;
} Step;

typedef struct {
	Step steps[MAX_STEPS];
	unsigned length;
	uint64_t offset; /* The offset in the object that the steps name. */
	Fit fit;
} Path;

typedef struct {
	Path current;
	Path best;
	unsigned depth;
	unsigned work;
} Search;

static void descend(Search *search, const Layout *layout, uint64_t offset);

static void keep_if_best(Search *search, Fit fit)
{
	if (fit > search->best.fit) {
		search->best = search->current;
		search->best.fit = fit;
	}
}

static void take_step(Search *search, Step step, const Layout *layout, uint64_t offset)
{
	Path *path = &search->current;
	uint64_t outer_offset = path->offset;

	if (path->length == MAX_STEPS)
		return;
	path->steps[path->length++] = step;
	path->offset = offset;
	descend(search, layout, offset);
	path->offset = outer_offset;
	path->length--;
}

static void descend_members(Search *search, const GArray *members, uint64_t offset)
{
	const Member *all = (const Member *)members->data;
	uint64_t nearest = 0;

	search->work += members->len;
	for (unsigned i = 0; i < members->len; i++) {
		if (all[i].start <= offset)
			nearest = MAX(nearest, all[i].start);
	}
	for (unsigned i = 0; i < members->len; i++) {
		const Member *member = &all[i];
		uint64_t inner = offset - member->start;

		/* A member of unknown size reaches no further than the next one. */
		if (member->start > offset || inner >= member->layout->size ||
		    (member->layout->size == LAYOUT_UNKNOWN_SIZE && member->start < nearest))
			continue;
		if (member->name)
			take_step(search, (Step){ .member = member->name }, member->layout, inner);
		else
			descend(search, member->layout, inner);
	}
}

static void descend(Search *search, const Layout *layout, uint64_t offset)
{
	/* A flexible array member lies beyond the size of its struct. */
	if (offset >= layout->size && layout->kind != LAYOUT_RECORD)
		return;
	if (search->depth == DIE_MAX_DEPTH || search->work++ > MAX_WORK)
		return;

	search->depth++;
	switch (layout->kind) {
	case LAYOUT_OPAQUE:
		keep_if_best(search, layout->size == LAYOUT_UNKNOWN_SIZE ? FIT_GUESS : FIT_INSIDE);
		break;
	case LAYOUT_SCALAR:
		keep_if_best(search, offset ? FIT_INSIDE : FIT_SCALAR);
		break;
	case LAYOUT_LOCK:
		keep_if_best(search, offset ? FIT_INSIDE : FIT_LOCK);
		break;
	case LAYOUT_ARRAY:
		take_step(search, (Step){ .index = offset / layout->element->size },
			  layout->element, offset % layout->element->size);
		break;
	case LAYOUT_RECORD:
		descend_members(search, layout->members, offset);
		keep_if_best(search, FIT_PADDING);
		break;
	}
	search->depth--;
}

static void append_member_path(DataPlace *place, const Layout *layout, GStringChunk *strings)
{
	Search search = { .current.offset = place->offset, .best.offset = place->offset };
	g_autoptr(GString) name = g_string_new(place->name);
	g_autoptr(GString) pattern = g_string_new(place->name);

	descend(&search, layout, place->offset);
	for (unsigned i = 0; i < search.best.length; i++) {
		const Step *step = &search.best.steps[i];

		if (step->member) {
			g_string_append_printf(name, ".%s", step->member);
			g_string_append_printf(pattern, ".%s", step->member);
		} else {
			g_string_append_printf(name, "[%" PRIu64 "]", step->index);
			g_string_append(pattern, "[*]");
		}
	}
	place->name = name_intern(strings, name->str);
	place->pattern = name_intern(strings, pattern->str);
	place->offset = search.best.offset;
}

void variables_describe(Variables *variables, const char *symbol, uint64_t start, DataPlace *place)
{
	Variable *variable;
	Dwarf_Die unit;

	/* Nothing says which unit defines a variable, so read units until it turns up. */
	while (!(variable = g_hash_table_lookup(variables->by_address, &start))) {
		if (!debug_info_next_unit(variables->info, &variables->units_read, &unit))
			return;
		die_walk(&unit, index_variable, variables->by_address);
	}

	const char *name = dwarf_diename(&variable->die);

	/* Prefer the symbol's name, except for a static local in C: clang's is FUNCTION.NAME. */
	if (name && !name_is_mangled(symbol) && strchr(symbol, '.'))
		place->name = name_intern(variables->strings, name);
	place->file = debug_info_file(variables->info, &variable->die, DW_AT_decl_file);
	place->line = place->file ? die_number(&variable->die, DW_AT_decl_line) : 0;
	append_member_path(place, layout_of_variable(variables->layouts, &variable->die),
			   variables->strings);
}
