/*
 * Reads DWARF's tree of debugging information entries (DIEs).
 *
 * An attribute is also looked for in a DIE's abstract origin and in its declaration, which may lie
 * in another unit or file. A corrupt tree may nest or loop without end, so every descent is
 * bounded.
 */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

#define DIE_MAX_DEPTH 256

/* Loops over the children of @parent. @child is a Dwarf_Die that the caller has declared. */
#define for_each_child(child, parent)                               \
	for (int is_done = dwarf_child(parent, &(child)); !is_done; \
	     is_done = dwarf_siblingof(&(child), &(child)))

/* Returns whether to visit the children of @die too. */
typedef bool DieVisitor(Dwarf_Die *die, Dwarf_Die *parent, void *data);

/* Visits the DIEs below @root, in the order of the file. */
void die_walk(Dwarf_Die *root, DieVisitor *visit, void *data);

/* Returns whether a function, a type or a static variable can be defined below @die. */
bool die_holds_definitions(Dwarf_Die *die);

/* These return NULL, 0 or false if there is no such attribute. @target may be @die. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
Dwarf_Word die_number(Dwarf_Die *die, unsigned attribute);
bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* Returns the DIE of the source's declaration of @die. All copies of a function share it. */
Dwarf_Die die_declaration(Dwarf_Die *die);

/* Returns false if the unit of @die was built with -g1 or with line tables only. */
bool die_unit_has_types(Dwarf_Die *die);

/* Returns the DW_LANG_* of the unit of @die, or 0. The units that dwz makes have none. */
Dwarf_Word die_language(Dwarf_Die *die);

/* Returns the name of the .dwo file of a skeleton unit, or NULL for any other unit. */
const char *die_split_name(Dwarf_Die *unit);

/* Returns the path at which the build left that file, or NULL. The caller frees it. */
char *die_split_path(Dwarf_Die *unit);

/* These accept both DWARF 5's description of a call and the GNU extension that came before it. */
bool die_is_call_site(Dwarf_Die *die);
Dwarf_Addr die_return_address(Dwarf_Die *call);
bool die_callee(Dwarf_Die *call, Dwarf_Die *callee);
