#include "planner/inlined.h"

#include "analysis/for-each.h"
#include "analysis/symbols/names/short-name.h"
#include "session/planner.h"

#define PLACES_LISTED 3

typedef struct {
	const char *name;
	uint32_t watches;
	unsigned count;
	GString *places;
} Inlined;

struct search {
	Binary *binary;
	const InlinedFilter *filter;
	GHashTable *by_origin; /* The DIE that copies refer to -> Inlined, or NULL if unwanted. */
	GHashTable *by_name;
	GPtrArray *found;
	Dwarf_Die function; /* The compiled function that the walk is in. */
	bool is_linked;     /* The linker has kept that function. */
};

static Inlined *find_inlined(struct search *search, Dwarf_Die *copy)
{
	Dwarf_Die origin = die_declaration(copy);
	Inlined *inlined = NULL;
	uint32_t watches = 0;

	if (g_hash_table_lookup_extended(search->by_origin, origin.addr, NULL, (void **)&inlined))
		return inlined;

	Name name = debug_info_name(search->binary->debug_info, copy);

	if (name.plain && search->filter->is_wanted(name, &watches, search->filter->data) &&
	    !(inlined = g_hash_table_lookup(search->by_name, name.plain))) {
		inlined = g_new(Inlined, 1);
		*inlined = (Inlined){ name.plain, watches, 0, g_string_new(NULL) };
		g_hash_table_insert(search->by_name, (char *)name.plain, inlined);
		g_ptr_array_add(search->found, inlined);
	}
	g_hash_table_insert(search->by_origin, origin.addr, inlined);
	return inlined;
}

static void add_place(struct search *search, Inlined *inlined, Dwarf_Die *copy)
{
	DebugInfo *info = search->binary->debug_info;
	const InlinedFilter *filter = search->filter;

	if (filter->is_ignored_container &&
	    filter->is_ignored_container(debug_info_name(info, &search->function), filter->data))
		return;
	if (inlined->count++ >= PLACES_LISTED)
		return;

	const char *container = debug_info_name(info, &search->function).plain;
	const char *path = debug_info_file(info, copy, DW_AT_call_file);
	g_autofree char *name = short_name(container ? container : "?");
	g_autofree char *file = path ? g_path_get_basename(path) : NULL;

	g_string_append_printf(inlined->places, "%s%s", inlined->places->len ? ", " : "", name);
	if (file)
		g_string_append_printf(inlined->places, " %s:%u", file,
				       (unsigned)die_number(copy, DW_AT_call_line));
}

static bool visit(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *data)
{
	struct search *search = data;
	int tag = dwarf_tag(die);
	Dwarf_Addr base, start, end;

	if (tag == DW_TAG_subprogram && dwarf_ranges(die, 0, &base, &start, &end) > 0) {
		search->function = *die;
		search->is_linked = binary_symbol_at(search->binary, start) != NULL;
	} else if (tag == DW_TAG_inlined_subroutine && search->is_linked) {
		Inlined *inlined = find_inlined(search, die);

		if (inlined)
			add_place(search, inlined, die);
	}
	return die_holds_definitions(die) || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_inlined_subroutine || tag == DW_TAG_try_block ||
	       tag == DW_TAG_catch_block;
}

void inlined_add_notes(Binary *binary, const InlinedFilter *filter, GVariantBuilder *notes)
{
	struct search search = { .binary = binary,
				 .filter = filter,
				 .by_origin = g_hash_table_new(NULL, NULL),
				 .by_name = g_hash_table_new(g_str_hash, g_str_equal),
				 .found = g_ptr_array_new() };
	Dwarf_Die unit;

	for (unsigned at = 0; debug_info_next_unit(binary->debug_info, &at, &unit);)
		die_walk(&unit, visit, &search);
	for_each_item(Inlined *, inlined, search.found) {
		if (!inlined->count)
			continue;
		if (inlined->count > PLACES_LISTED)
			g_string_append_printf(inlined->places, " and %u more",
					       inlined->count - PLACES_LISTED);

		g_autofree char *places = g_utf8_make_valid(inlined->places->str, -1);

		g_variant_builder_add(notes, PLANNER_NOTE_TYPE, inlined->name, (guint64)0,
				      filter->kind, PATCH_INLINED, inlined->watches, places);
	}
}
