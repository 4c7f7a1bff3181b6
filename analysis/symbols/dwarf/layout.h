/*
 * Reduces a DWARF type to what lies where in it. Each type is read once.
 *
 * Typedefs and qualifiers are gone, an array has one dimension, and no layout contains itself.
 * What cannot be read is LAYOUT_OPAQUE.
 */
#pragma once

#include "analysis/symbols/dwarf/debug-info.h"

#define LAYOUT_UNKNOWN_SIZE UINT64_MAX

typedef struct Layouts Layouts;
typedef struct Layout Layout;

typedef enum {
	LAYOUT_OPAQUE, /* Also a buffer of bytes, which may hold anything. */
	LAYOUT_SCALAR,
	LAYOUT_LOCK,
	LAYOUT_ARRAY,
	LAYOUT_RECORD, /* A struct, class or union. */
} LayoutKind;

typedef struct {
	const char *name; /* NULL if anonymous, a base class, or the standard library's own. */
	uint64_t start;
	const Layout *layout;
} Member;

struct Layout {
	LayoutKind kind;
	uint64_t size;
	const Layout *element; /* Of an array. Its size is known, and is not zero. */
	GArray *members;       /* Of a record. */
};

/* @info must outlast the result, which owns every Layout. */
Layouts *layouts_new(DebugInfo *info);
void layouts_free(Layouts *layouts);

/* Never NULL. */
const Layout *layout_of_variable(Layouts *layouts, Dwarf_Die *variable);
