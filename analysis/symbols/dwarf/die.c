#include "analysis/symbols/dwarf/die.h"

/* A real chain has up to four DIEs: a clone, an abstract copy, LTO's original and a declaration. */
#define MAX_LINKS 16

static void walk(Dwarf_Die *parent, DieVisitor *visit, void *data, unsigned depth, void **last)
{
	Dwarf_Die die;

	if (depth == DIE_MAX_DEPTH)
		return;
	for_each_child(die, parent) {
		/* Never go backwards: corrupt sibling links could repeat DIEs at every level. */
		if ((char *)die.addr <= (char *)*last)
			return;
		*last = die.addr;
		if (visit(&die, parent, data))
			walk(&die, visit, data, depth + 1, last);
	}
}

void die_walk(Dwarf_Die *root, DieVisitor *visit, void *data)
{
	void *last = root->addr;

	walk(root, visit, data, 0, &last);
}

bool die_holds_definitions(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_module:
	case DW_TAG_namespace:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_subprogram:
	case DW_TAG_lexical_block:
		return true;
	default:
		return false;
	}
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

Dwarf_Word die_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) ? 0 : number;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	bool flag;

	return dwarf_formflag(dwarf_attr_integrate(die, attribute, &value), &flag) == 0 && flag;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute value;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), target) != NULL;
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
	Dwarf_Die declaration = *die;

	for (int i = 0; i < MAX_LINKS; i++) {
		Dwarf_Attribute link;
		Dwarf_Die next;

		if ((!dwarf_attr(&declaration, DW_AT_abstract_origin, &link) &&
		     !dwarf_attr(&declaration, DW_AT_specification, &link)) ||
		    !dwarf_formref_die(&link, &next))
			break;
		declaration = next;
	}
	return declaration;
}

bool die_unit_has_types(Dwarf_Die *die)
{
	Dwarf_Die unit, child;

	if (!dwarf_diecu(die, &unit, NULL, NULL))
		return false;
	for_each_child(child, &unit) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_base_type || tag == DW_TAG_pointer_type ||
		    tag == DW_TAG_imported_unit)
			return true;
	}
	return false;
}

Dwarf_Word die_language(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? die_number(&unit, DW_AT_language) : 0;
}

const char *die_split_name(Dwarf_Die *unit)
{
	const char *name = die_string(unit, DW_AT_dwo_name);

	return name ? name : die_string(unit, DW_AT_GNU_dwo_name);
}

char *die_split_path(Dwarf_Die *unit)
{
	const char *name = die_split_name(unit);
	const char *folder = die_string(unit, DW_AT_comp_dir);

	return name ? g_build_filename(folder && name[0] != '/' ? folder : "", name, NULL) : NULL;
}

bool die_is_call_site(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_call_site || dwarf_tag(die) == DW_TAG_GNU_call_site;
}

Dwarf_Addr die_return_address(Dwarf_Die *call)
{
	Dwarf_Attribute value;
	Dwarf_Addr after;

	if (dwarf_formaddr(dwarf_attr(call, DW_AT_call_return_pc, &value), &after) != 0 &&
	    dwarf_lowpc(call, &after) != 0)
		return 0;
	return after;
}

bool die_callee(Dwarf_Die *call, Dwarf_Die *callee)
{
	return die_reference(call, DW_AT_call_origin, callee) ||
	       die_reference(call, DW_AT_abstract_origin, callee);
}
