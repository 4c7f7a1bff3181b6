#include "analysis/symbols/dwarf/layout.h"

#include "analysis/symbols/dwarf/class-index.h"

struct Layouts {
	ClassIndex *classes;
	GHashTable *known; /* Address of a type's DIE -> Layout */
	GPtrArray *owned;
	unsigned depth;
};

typedef struct {
	Layouts *layouts;
	GArray *members;
} RecordReader;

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

	layouts->classes = class_index_new(info);
	layouts->known = g_hash_table_new(NULL, NULL);
	layouts->owned = g_ptr_array_new_with_free_func(layout_free);
	return layouts;
}

void layouts_free(Layouts *layouts)
{
	class_index_free(layouts->classes);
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

static bool is_reserved(const char *name)
{
	return name[0] == '_' && (name[1] == '_' || g_ascii_isupper(name[1]));
}

static bool read_member(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *data)
{
	RecordReader *reader = data;
	int tag = dwarf_tag(die);
	Dwarf_Attribute location;
	Dwarf_Word start = 0;

	/* Before DWARF 5, a static member differs from the others only in being a declaration. */
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    die_flag(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_bit_size))
		return false;

	/* A virtual base's offset is an expression that needs the running program's vtable. */
	if (dwarf_attr(die, DW_AT_data_member_location, &location) &&
	    dwarf_formudata(&location, &start) != 0)
		return false;

	const char *name = dwarf_diename(die);
	bool shown = name && name[0] && !is_reserved(name) && !die_flag(die, DW_AT_artificial);
	Member member = { shown ? name : NULL, start,
			  layout_of_reference(reader->layouts, die, DW_AT_type) };

	g_array_append_val(reader->members, member);
	return false;
}

static const Layout *read_record(Layouts *layouts, Dwarf_Die type)
{
	if (dwarf_hasattr(&type, DW_AT_signature))
		return layout_of_reference(layouts, &type, DW_AT_signature);
	if (!dwarf_hasattr(&type, DW_AT_byte_size) &&
	    !class_index_find_definition(layouts->classes, &type))
		return &unknown;

	Layout *record = layout_new(layouts, LAYOUT_RECORD, die_number(&type, DW_AT_byte_size));

	record->members = g_array_new(false, false, sizeof(Member));
	die_walk(&type, read_member, &(RecordReader){ layouts, record->members });
	return record;
}

static bool read_dimension(Dwarf_Die *die, Dwarf_Die *parent G_GNUC_UNUSED, void *counts)
{
	uint64_t count = LAYOUT_UNKNOWN_SIZE;

	if (dwarf_hasattr(die, DW_AT_count))
		count = die_number(die, DW_AT_count);
	else if (dwarf_hasattr(die, DW_AT_upper_bound))
		count = die_number(die, DW_AT_upper_bound) + 1;
	if (dwarf_tag(die) == DW_TAG_subrange_type)
		g_array_append_val((GArray *)counts, count);
	return false;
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

	die_walk(type, read_dimension, counts);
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
