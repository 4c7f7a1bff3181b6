/*
 * Answers from DWARF what code or variable lies at an address.
 *
 * Code is a tree of scopes: units hold functions, which hold inlined calls, which hold more of
 * them. A scope's children are indexed when an address first falls in it, so the cost follows the
 * code that a profile touches. libdw's own look-up would need .debug_aranges, which clang omits,
 * and would scan the unit for each address.
 */
#pragma once

#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/names/name.h"
#include "analysis/symbols/names/place.h"

typedef struct DebugInfo DebugInfo;

/* A function as compiled, with all of its parts. */
typedef struct {
	const void *identity;
	uint64_t entry;
	bool external;
} DebugFunction;

/* A function that the source defines, whether or not any code is ascribed to it. */
typedef struct {
	void *unit;
	Dwarf_Die die;
} DebugDefinition;

/* Returns NULL if @dwarf is NULL or holds no unit. Strings are interned in @strings. */
DebugInfo *debug_info_new(Dwarf *dwarf, uint64_t code_start, GStringChunk *strings);
void debug_info_free(DebugInfo *info);

/* Appends what is known to @places, an array of CodePlace, innermost first. */
void debug_info_code_at(DebugInfo *info, uint64_t address, GArray *places);

/* The function there if @level is 0, the call inlined into it if 1, and so on. May be NULL. */
Dwarf_Die *debug_info_die_at(DebugInfo *info, uint64_t address, size_t level);

/*
 * As debug_info_code_at(), where @function shares its code with others. Returns false if only
 * another one's inlined calls are described; there is then one place.
 */
bool debug_info_code_in(DebugInfo *info, const DebugDefinition *function, uint64_t address,
			GArray *places);

/* Reads every unit. */
void debug_info_visit_definitions(DebugInfo *info,
				  void (*visit)(const DebugDefinition *function, void *data),
				  void *data);

Name debug_info_name(DebugInfo *info, Dwarf_Die *function);

bool debug_info_function_at(DebugInfo *info, uint64_t address, DebugFunction *function);

/*
 * Sets @unit to the root of unit number *@position, and advances the position. For split DWARF
 * that is the root in the .dwo file. Returns false after the last unit.
 */
bool debug_info_next_unit(DebugInfo *info, unsigned *position, Dwarf_Die *unit);

/* Returns the path that an attribute such as DW_AT_decl_file names, or NULL. */
const char *debug_info_file(DebugInfo *info, Dwarf_Die *die, unsigned attribute);
