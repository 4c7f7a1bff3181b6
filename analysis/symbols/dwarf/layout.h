/*
 * Reduces a DWARF type to its layout: which members and elements lie at which offsets.
 *
 * Each type is read once. Typedefs and qualifiers are dropped, an array has one dimension, and no
 * layout contains itself. A type that cannot be read is LAYOUT_OPAQUE.
 */
#pragma once

#include "analysis/symbols/dwarf/debug-info.h"

#define LAYOUT_UNKNOWN_SIZE UINT64_MAX

typedef struct Layouts Layouts;
typedef struct Layout Layout;

typedef enum {
	LAYOUT_OPAQUE, /* An unreadable type, or an array of bytes, which may hold anything. */
	LAYOUT_SCALAR,
	LAYOUT_LOCK,
	LAYOUT_ARRAY,
	LAYOUT_RECORD, /* A struct, class or union. */
} LayoutKind;

typedef struct {
	const char *name; /* NULL for a base class, or if the name is absent or reserved. */
	uint64_t start;
	const Layout *layout;
} Member;

struct Layout {
	LayoutKind kind;
	uint64_t size;
	const Layout *element; /* Only in an array. Its size is known, and is not zero. */
	GArray *members;       /* Only in a record: an array of Member. */
};

/* @info must outlast the result, which owns every Layout. */
Layouts *layouts_new(DebugInfo *info);
void layouts_free(Layouts *layouts);

/* Never returns NULL. */
const Layout *layout_of_variable(Layouts *layouts, Dwarf_Die *variable);
