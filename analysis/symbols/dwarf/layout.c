#include "analysis/symbols/dwarf/layout.h"

struct Layouts {
	GHashTable *known; /* Address of a type's DIE -> Layout */
	GPtrArray *owned;
	unsigned depth;

	/* The rest is an index of classes by name. Units are read only as far as a search needs. */
	DebugInfo *info;
	unsigned units_taken;   /* The position for debug_info_next_unit(). */
	GQueue imported;        /* The Dwarf_Die of each unread unit that dwz split off. */
	GHashTable *units_read; /* The Dwarf_Die.addr of each unit that has been read. */
	GHashTable *names;      /* Address of a namespace's or class's DIE -> qualified name */
	GHashTable *complete;   /* Qualified name, compared as a pointer -> Dwarf_Die */
	GStringChunk *strings;
};

static const Layout unknown = { .kind = LAYOUT_OPAQUE, .size = LAYOUT_UNKNOWN_SIZE };

/*
 * The C++ classes need no entry, because each holds one of these in a member with a reserved name.
 */
static const char *const lock_types[] = {
	"pthread_mutex_t",
	"pthread_rwlock_t",
	"pthread_spinlock_t",
	"pthread_cond_t",
	"pthread_barrier_t",
	"sem_t",
	"mtx_t",
	"cnd_t",
	"pthread_once_t",
	"once_flag",
	NULL,
};

static const Layout *layout_of_reference(Layouts *layouts, Dwarf_Die *die, unsigned attribute);

static void layout_free(void *data)
{
	Layout *layout = data;

	if (layout->members)
		g_array_unref(layout->members);
	g_free(layout);
}

Layouts *layouts_new(DebugInfo *info)
{
	Layouts *layouts = g_new0(Layouts, 1);

	layouts->info = info;
	layouts->units_read = g_hash_table_new(NULL, NULL);
	layouts->names = g_hash_table_new(NULL, NULL);
	layouts->complete = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	layouts->strings = g_string_chunk_new(4096);
	layouts->known = g_hash_table_new(NULL, NULL);
	layouts->owned = g_ptr_array_new_with_free_func(layout_free);
	return layouts;
}

void layouts_free(Layouts *layouts)
{
	g_queue_clear_full(&layouts->imported, g_free);
	g_hash_table_unref(layouts->units_read);
	g_hash_table_unref(layouts->names);
	g_hash_table_unref(layouts->complete);
	g_string_chunk_free(layouts->strings);
	g_hash_table_unref(layouts->known);
	g_ptr_array_unref(layouts->owned);
	g_free(layouts);
}

static Layout *layout_new(Layouts *layouts, LayoutKind kind, uint64_t size)
{
	Layout *layout = g_new(Layout, 1);

	*layout = (Layout){ .kind = kind, .size = size };
	g_ptr_array_add(layouts->owned, layout);
	return layout;
}

static bool index_class(Dwarf_Die *die, Dwarf_Die *parent, void *data)
{
	Layouts *layouts = data;
	int tag = dwarf_tag(die);
	Dwarf_Die other = *die;

	if (tag == DW_TAG_imported_unit && die_reference(die, DW_AT_import, &other))
		g_queue_push_tail(&layouts->imported, g_memdup2(&other, sizeof(other)));
	if (tag != DW_TAG_namespace && tag != DW_TAG_class_type && tag != DW_TAG_structure_type &&
	    tag != DW_TAG_union_type)
		return false;

	/* If the class is a stub, follow it into its type unit. */
	die_reference(die, DW_AT_signature, &other);

	/* Skip unnamed scopes: the same name in another unit's would be another class. */
	const char *own = dwarf_diename(&other);
	if (!own)
		return false;

	const char *scope = g_hash_table_lookup(layouts->names, parent->addr);
	g_autofree char *joined = g_strconcat(scope ? scope : "", "::", own, NULL);
	char *name = g_string_chunk_insert_const(layouts->strings, joined);

	g_hash_table_insert(layouts->names, die->addr, name);
	if (dwarf_hasattr(&other, DW_AT_byte_size) &&
	    !g_hash_table_contains(layouts->complete, name))
		g_hash_table_insert(layouts->complete, name, g_memdup2(&other, sizeof(other)));
	return true;
}

static void read_unit(Layouts *layouts, Dwarf_Die *unit)
{
	if (g_hash_table_add(layouts->units_read, unit->addr))
		die_walk(unit, index_class, layouts);
}

/*
 * Replaces the declaration @type by its definition, and returns false if there is none. Compilers
 * describe a C++ class in full only in the unit that holds its vtable or constructor, even where
 * other units have variables of it. Nothing but the qualified name links the two.
 */
static bool find_definition(Layouts *layouts, Dwarf_Die *type)
{
	Dwarf_Die unit, *found;

	if (dwarf_diecu(type, &unit, NULL, NULL))
		read_unit(layouts, &unit);

	const char *name = g_hash_table_lookup(layouts->names, type->addr);
	if (!name)
		return false;

	while (!(found = g_hash_table_lookup(layouts->complete, name))) {
		g_autofree Dwarf_Die *imported = g_queue_pop_head(&layouts->imported);

		if (!imported && !debug_info_next_unit(layouts->info, &layouts->units_taken, &unit))
			return false;
		read_unit(layouts, imported ? imported : &unit);
	}
	*type = *found;
	return true;
}

static bool is_reserved(const char *name)
{
	return name[0] == '_' && (name[1] == '_' || g_ascii_isupper(name[1]));
}

/* The word inside abseil's Mutex or TBB's mutex adds nothing to the name of the lock. */
static bool is_word_of_mutex(Dwarf_Die *member, const char *name)
{
	static const char *const names[] = { "mu_", "my_flag", "my_atomic", NULL };
	Dwarf_Die type;

	return g_strv_contains(names, name) && die_reference(member, DW_AT_type, &type) &&
	       strstr(dwarf_diename(&type) ?: "", "atomic<");
}

static void read_member(Layouts *layouts, Dwarf_Die *die, GArray *members)
{
	int tag = dwarf_tag(die);
	Dwarf_Attribute location;
	Dwarf_Word start = 0;

	/* Before DWARF 5, a static member differs from the others only in being a declaration. */
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    die_flag(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_bit_size))
		return;

	/* A virtual base's offset is an expression that needs the running program's vtable. */
	if (dwarf_attr(die, DW_AT_data_member_location, &location) &&
	    dwarf_formudata(&location, &start) != 0)
		return;

	const char *name = dwarf_diename(die);
	bool shown = name && name[0] && !is_reserved(name) && !is_word_of_mutex(die, name) &&
		     !die_flag(die, DW_AT_artificial);
	Member member = { shown ? name : NULL, start,
			  layout_of_reference(layouts, die, DW_AT_type) };

	g_array_append_val(members, member);
}

static const Layout *read_record(Layouts *layouts, Dwarf_Die type)
{
	if (dwarf_hasattr(&type, DW_AT_signature))
		return layout_of_reference(layouts, &type, DW_AT_signature);
	if (!dwarf_hasattr(&type, DW_AT_byte_size) && !find_definition(layouts, &type))
		return &unknown;

	Layout *record = layout_new(layouts, LAYOUT_RECORD, die_number(&type, DW_AT_byte_size));
	Dwarf_Die member;

	record->members = g_array_new(false, false, sizeof(Member));
	for_each_child(member, &type)
		read_member(layouts, &member, record->members);
	return record;
}

static const Layout *array_of(Layouts *layouts, const Layout *element, uint64_t count)
{
	uint64_t size;

	if (element->size == LAYOUT_UNKNOWN_SIZE)
		return &unknown;
	if (!g_uint64_checked_mul(&size, element->size, count))
		size = LAYOUT_UNKNOWN_SIZE;
	if (size == 0 || (element->kind == LAYOUT_SCALAR && element->size == 1))
		return layout_new(layouts, LAYOUT_OPAQUE, size);

	Layout *array = layout_new(layouts, LAYOUT_ARRAY, size);

	array->element = element;
	return array;
}

static const Layout *read_array(Layouts *layouts, Dwarf_Die *type)
{
	g_autoptr(GArray) counts = g_array_new(false, false, sizeof(uint64_t));
	const Layout *layout = layout_of_reference(layouts, type, DW_AT_type);
	Dwarf_Die dimension;

	for_each_child(dimension, type) {
		uint64_t count = LAYOUT_UNKNOWN_SIZE;

		if (dwarf_hasattr(&dimension, DW_AT_count))
			count = die_number(&dimension, DW_AT_count);
		else if (dwarf_hasattr(&dimension, DW_AT_upper_bound))
			count = die_number(&dimension, DW_AT_upper_bound) + 1;
		if (dwarf_tag(&dimension) == DW_TAG_subrange_type)
			g_array_append_val(counts, count);
	}
	for (unsigned i = counts->len; i-- > 0;)
		layout = array_of(layouts, layout, g_array_index(counts, uint64_t, i));
	return counts->len ? layout : &unknown;
}

static const Layout *read_type(Layouts *layouts, Dwarf_Die *type)
{
	Dwarf_Word size;

	switch (dwarf_tag(type)) {
	case DW_TAG_typedef:
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return layout_of_reference(layouts, type, DW_AT_type);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return read_record(layouts, *type);
	case DW_TAG_array_type:
		return read_array(layouts, type);
	default:
		if (dwarf_aggregate_size(type, &size) != 0)
			return &unknown;
		return layout_new(layouts, LAYOUT_SCALAR, size);
	}
}

/* Returns the layout of the type that @attribute of @die refers to. */
static const Layout *layout_of_reference(Layouts *layouts, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Die type;

	if (layouts->depth == DIE_MAX_DEPTH || !die_reference(die, attribute, &type))
		return &unknown;

	const Layout *layout = g_hash_table_lookup(layouts->known, type.addr);
	if (layout)
		return layout;

	/* A corrupt type that contains itself finds this entry. */
	g_hash_table_insert(layouts->known, type.addr, (Layout *)&unknown);
	layouts->depth++;
	layout = read_type(layouts, &type);
	layouts->depth--;

	const char *name = dwarf_diename(&type);
	if (name && g_strv_contains(lock_types, name))
		layout = layout_new(layouts, LAYOUT_LOCK, layout->size);
	g_hash_table_insert(layouts->known, type.addr, (Layout *)layout);
	return layout;
}

const Layout *layout_of_variable(Layouts *layouts, Dwarf_Die *variable)
{
	/* Rust's locks are plain structs, so a path would not know where to stop. */
	if (die_language(variable) == DW_LANG_Rust)
		return &unknown;
	return layout_of_reference(layouts, variable, DW_AT_type);
}
