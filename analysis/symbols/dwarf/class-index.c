#include "analysis/symbols/dwarf/class-index.h"

struct ClassIndex {
	DebugInfo *info;
	unsigned units_taken; /* The position for debug_info_next_unit(). */
	GQueue imported; /* The Dwarf_Die of each imported unit (from dwz) that is still unread. */
	GHashTable *units_read; /* The set of the Dwarf_Die.addr of each unit that has been read. */
	GHashTable *names;      /* Address of a namespace's or class's DIE -> qualified name */
	/* Qualified name, compared as a pointer -> the definition's Dwarf_Die */
	GHashTable *complete;
	GStringChunk *strings;
};

ClassIndex *class_index_new(DebugInfo *info)
{
	ClassIndex *index = g_new0(ClassIndex, 1);

	index->info = info;
	index->units_read = g_hash_table_new(NULL, NULL);
	index->names = g_hash_table_new(NULL, NULL);
	index->complete = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	index->strings = g_string_chunk_new(4096);
	return index;
}

void class_index_free(ClassIndex *index)
{
	g_queue_clear_full(&index->imported, g_free);
	g_hash_table_unref(index->units_read);
	g_hash_table_unref(index->names);
	g_hash_table_unref(index->complete);
	g_string_chunk_free(index->strings);
	g_free(index);
}

static bool index_class(Dwarf_Die *die, Dwarf_Die *parent, void *data)
{
	ClassIndex *index = data;
	int tag = dwarf_tag(die);
	Dwarf_Die other = *die;

	if (tag == DW_TAG_imported_unit && die_reference(die, DW_AT_import, &other))
		g_queue_push_tail(&index->imported, g_memdup2(&other, sizeof(other)));
	if (tag != DW_TAG_namespace && tag != DW_TAG_class_type && tag != DW_TAG_structure_type &&
	    tag != DW_TAG_union_type)
		return false;

	/* If the class is a stub, follow it into its type unit. */
	die_reference(die, DW_AT_signature, &other);

	/* Skip unnamed scopes: the same name in another unit's would be another class. */
	const char *own = dwarf_diename(&other);
	if (!own)
		return false;

	const char *scope = g_hash_table_lookup(index->names, parent->addr);
	g_autofree char *joined = g_strconcat(scope ? scope : "", "::", own, NULL);
	char *name = g_string_chunk_insert_const(index->strings, joined);

	g_hash_table_insert(index->names, die->addr, name);
	if (dwarf_hasattr(&other, DW_AT_byte_size) && !g_hash_table_contains(index->complete, name))
		g_hash_table_insert(index->complete, name, g_memdup2(&other, sizeof(other)));
	return true;
}

static void read_unit(ClassIndex *index, Dwarf_Die *unit)
{
	if (g_hash_table_add(index->units_read, unit->addr))
		die_walk(unit, index_class, index);
}

bool class_index_find_definition(ClassIndex *index, Dwarf_Die *type)
{
	Dwarf_Die unit, *found;

	if (dwarf_diecu(type, &unit, NULL, NULL))
		read_unit(index, &unit);

	const char *name = g_hash_table_lookup(index->names, type->addr);
	if (!name)
		return false;

	while (!(found = g_hash_table_lookup(index->complete, name))) {
		g_autofree Dwarf_Die *imported = g_queue_pop_head(&index->imported);

		if (!imported && !debug_info_next_unit(index->info, &index->units_taken, &unit))
			return false;
		read_unit(index, imported ? imported : &unit);
	}
	*type = *found;
	return true;
}
