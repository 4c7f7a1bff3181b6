/*
 * Finds in DWARF the function, the inlined calls and the source line at an address.
 *
 * Code is a tree of scopes: units hold functions, which hold inlined calls, which hold more inlined
 * calls. A scope's children are indexed when an address first falls in it, so the cost grows only
 * with the code that a profile touches. libdw's own look-up needs .debug_aranges, which clang
 * omits, and scans the unit for each address.
 */
#pragma once

#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/names/name.h"
#include "analysis/symbols/names/place.h"

typedef struct DebugInfo DebugInfo;

/* Describes a compiled function. All of its parts, such as a cold one, have the same @identity. */
typedef struct {
	const void *identity;
	uint64_t entry;
	bool external;
} DebugFunction;

/* Identifies a function that the source defines, even if DWARF gives it no code. */
typedef struct {
	void *unit;
	Dwarf_Die die;
} DebugDefinition;

/* Returns NULL if @dwarf is NULL or holds no unit. Strings are interned in @strings. */
DebugInfo *debug_info_new(Dwarf *dwarf, uint64_t code_start, GStringChunk *strings);
void debug_info_free(DebugInfo *info);

/* Appends a CodePlace to @places for each function at @address, innermost first. */
void debug_info_code_at(DebugInfo *info, uint64_t address, GArray *places);

/*
 * Returns the compiled function at @address if @level is 0, the call inlined into it if @level is
 * 1, and so on. Returns NULL if there is none, or if @info is NULL.
 */
Dwarf_Die *debug_info_die_at(DebugInfo *info, uint64_t address, size_t level);

/*
 * Works like debug_info_code_at() for a @function that shares its code with others. If DWARF gives
 * the code only to another of them, this appends a single place and returns false.
 */
bool debug_info_code_in(DebugInfo *info, const DebugDefinition *function, uint64_t address,
			GArray *places);

/* Returns a new array with each DebugDefinition. This is slow, because it reads every unit. */
GArray *debug_info_definitions(DebugInfo *info);

Name debug_info_name(DebugInfo *info, Dwarf_Die *function);

bool debug_info_function_at(DebugInfo *info, uint64_t address, DebugFunction *function);

/*
 * Sets @unit to the root of unit number *@position, and advances the position. For split DWARF
 * that is the root in the .dwo file. Returns false after the last unit.
 */
bool debug_info_next_unit(DebugInfo *info, unsigned *position, Dwarf_Die *unit);

/* Returns the path that an attribute such as DW_AT_decl_file names, or NULL. */
const char *debug_info_file(DebugInfo *info, Dwarf_Die *die, unsigned attribute);
