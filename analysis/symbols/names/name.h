/*
 * Turns the linker's symbol names back into the names in the source, and takes those apart.
 *
 * Results are interned in a GStringChunk as valid UTF-8, whatever bytes the file held. So equal
 * names from one chunk are equal pointers.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	const char *plain;     /* Qualified, without parameters or return type. */
	const char *signature; /* With its parameters, in a language that overloads. */
	bool is_rust;
} Name;

/* Returns the copy of @text in @strings, with invalid UTF-8 replaced. */
const char *name_intern(GStringChunk *strings, const char *text);

/* Returns whether @symbol has the prefix of a mangled C++ or Rust name. */
bool name_is_mangled(const char *symbol);

/* Drops suffixes such as ".cold", and demangles. A name that does not demangle is kept. */
Name name_from_symbol(GStringChunk *strings, const char *symbol);

/* Returns whether a pattern with * and ? matches the whole name or the whole signature. */
static inline bool name_matches_pattern(Name name, const char *pattern)
{
	return g_pattern_match_simple(pattern, name.plain) ||
	       (name.signature && g_pattern_match_simple(pattern, name.signature));
}

/*
 * Returns what follows the last "::" outside template arguments. If @scope is not NULL, it is
 * pointed at the part before that one, or set to NULL if there is none.
 */
const char *name_last_part(const char *name, const char **scope);

/*
 * Returns the last part without its template arguments: "get" for "Cache<int>::get<long>". The
 * caller frees it.
 */
char *name_bare(const char *name);

/* This is for code that runs for every frame. g_str_has_prefix() measures both strings first. */
static inline bool name_has_prefix(const char *name, const char *prefix)
{
	while (*prefix && *name == *prefix) {
		name++;
		prefix++;
	}
	return !*prefix;
}
