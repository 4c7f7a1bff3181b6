#include "analysis/symbols/dwarf/class-index.h"

#include <glib.h>

struct ClassIndex {
	UnitSource *next_unit;
	void *data;
	GQueue imported;      /* Dwarf_Die of each unit that dwz split off, until it is read. */
	GHashTable *read;     /* The addresses of units' DIEs. */
	GHashTable *names;    /* Address of a namespace's or class's DIE -> qualified name */
	GHashTable *complete; /* Qualified name, by identity -> Dwarf_Die */
	GStringChunk *strings;
};

ClassIndex *class_index_new(UnitSource *next_unit, void *data)
{
	ClassIndex *definitions = g_new0(ClassIndex, 1);

	definitions->next_unit = next_unit;
	definitions->data = data;
	definitions->read = g_hash_table_new(NULL, NULL);
	definitions->names = g_hash_table_new(NULL, NULL);
	definitions->complete = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	definitions->strings = g_string_chunk_new(4096);
	return definitions;
}

void class_index_free(ClassIndex *definitions)
{
	g_queue_clear_full(&definitions->imported, g_free);
	g_hash_table_unref(definitions->read);
	g_hash_table_unref(definitions->names);
	g_hash_table_unref(definitions->complete);
	g_string_chunk_free(definitions->strings);
	g_free(definitions);
}

static bool index_class(Dwarf_Die *die, Dwarf_Die *parent, void *data)
{
	ClassIndex *definitions = data;
	int tag = dwarf_tag(die);
	Dwarf_Die other = *die;

	if (tag == DW_TAG_imported_unit && die_reference(die, DW_AT_import, &other))
		g_queue_push_tail(&definitions->imported, g_memdup2(&other, sizeof(other)));
	if (tag != DW_TAG_namespace && tag != DW_TAG_class_type && tag != DW_TAG_structure_type &&
	    tag != DW_TAG_union_type)
		return false;

	/* A stub stands for a class in a type unit. */
	die_reference(die, DW_AT_signature, &other);

	/* What lies in an anonymous namespace is not the same thing in another unit. */
	const char *own = dwarf_diename(&other);
	if (!own)
		return false;

	const char *scope = g_hash_table_lookup(definitions->names, parent->addr);
	g_autofree char *joined = g_strconcat(scope ? scope : "", "::", own, NULL);
	char *name = g_string_chunk_insert_const(definitions->strings, joined);

	g_hash_table_insert(definitions->names, die->addr, name);
	if (dwarf_hasattr(&other, DW_AT_byte_size) &&
	    !g_hash_table_contains(definitions->complete, name))
		g_hash_table_insert(definitions->complete, name, g_memdup2(&other, sizeof(other)));
	return true;
}

static void read_unit(ClassIndex *definitions, Dwarf_Die *unit)
{
	if (g_hash_table_add(definitions->read, unit->addr))
		die_walk(unit, index_class, definitions);
}

bool class_index_find_definition(ClassIndex *definitions, Dwarf_Die *type)
{
	Dwarf_Die unit, *found;

	if (dwarf_diecu(type, &unit, NULL, NULL))
		read_unit(definitions, &unit);

	const char *name = g_hash_table_lookup(definitions->names, type->addr);
	if (!name)
		return false;

	while (!(found = g_hash_table_lookup(definitions->complete, name))) {
		g_autofree Dwarf_Die *imported = g_queue_pop_head(&definitions->imported);

		if (!imported && !definitions->next_unit(&unit, definitions->data))
			return false;
		read_unit(definitions, imported ? imported : &unit);
	}
	*type = *found;
	return true;
}
