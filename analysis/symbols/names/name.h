/*
 * Turns the linker's names back into the programmer's.
 *
 * Results are interned in a GStringChunk as valid UTF-8, whatever bytes the file held.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	const char *plain;     /* Qualified, without parameters or return type. */
	const char *signature; /* With its parameters, in a language that overloads. */
	bool is_rust;
} Name;

const char *name_intern(GStringChunk *strings, const char *text);

/* Whether @symbol follows the mangling of C++ or Rust. */
bool name_is_mangled(const char *symbol);

/* Drops the compiler's suffixes and demangles. What does not demangle is kept as it is. */
Name name_from_symbol(GStringChunk *strings, const char *symbol);

/* What follows the last "::" outside template arguments. @scope, if not NULL, gets the part before.
 */
const char *name_last_part(const char *name, const char **scope);

/* That without its own template arguments: "get" for "Cache<int>::get<long>". The caller frees it.
 */
char *name_bare(const char *name);
