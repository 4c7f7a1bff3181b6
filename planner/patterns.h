/*
 * Decides which functions of one module the user has asked for.
 *
 * A pattern is a demangled name that may have the wildcards * and ?. It may end in @ and a pattern
 * for the name of the module's file. Without wildcards, it may leave out scopes and template
 * arguments, or be the linker's name.
 *
 * The patterns of --include and --exclude are those of `weft report` instead: each must match a
 * whole name or signature.
 */
#pragma once

#include "analysis/symbols/names/name.h"
#include "weft/patch.h"

#include <stdint.h>

typedef struct Patterns Patterns;

/* @options are the planner's. The result keeps pointers to them. */
Patterns *patterns_new(char **options, const char *path);

/* Returns false if no pattern asks to trace a function of this module. */
bool patterns_concern_module(const Patterns *patterns);

/* Does the same for the patterns that name an allocator's functions. */
bool patterns_name_allocators(const Patterns *patterns);

/* Returns the data of a union allocator_function, or 0 if the user has not named the function. */
uint32_t patterns_match_allocator(Patterns *patterns, Name name, const char *symbol);

/* Returns whether a function is wanted, and adds its watches to *@watches. @symbol may be NULL. */
bool patterns_match(Patterns *patterns, Name name, const char *symbol, uint32_t *watches);

/* Returns whether there is any pattern of --include or --exclude. */
bool patterns_filter_calls(const Patterns *patterns);

enum call_choice patterns_choose(Patterns *patterns, Name name);

/* These return the parts of the planner's result, about the names that have been tried. */
GVariant *patterns_list_matched(const Patterns *patterns);
GVariant *patterns_list_near_names(const Patterns *patterns);

/* Returns whether the file is libc or the dynamic linker. */
bool patterns_is_glibc(const char *path);
