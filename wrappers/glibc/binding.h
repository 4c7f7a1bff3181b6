/*
 * Finds the function that the dynamic linker binds a name to, for a library that an attach has
 * loaded. dlsym() cannot do that. RTLD_NEXT skips everything that was loaded earlier, such as
 * jemalloc, and RTLD_DEFAULT may give the executable's PLT stub, which leads back to the wrapper.
 *
 * The caller must hold the dynamic linker's lock, as a constructor does. Nothing here locks,
 * allocates or changes dlerror().
 */
#pragma once

#include "runtime/bypass/dynamic-symbols.h"

/* Whether this library was loaded by dlopen(), so that the program is not bound to its wrappers. */
bool binding_is_late(void);

/* Returns false if this glibc keeps its scopes in an unknown way. Call it before those below. */
bool binding_prepare(void);

/* Returns the default version of the first function in the global scope with this name, or NULL. */
void *binding_find(const char *name);

/* Returns what an object with the global scope gets for its symbol @index, or NULL. */
void *binding_resolve(const struct dynamic_symbols *table, uint32_t index);

/* Returns false if the object looks elsewhere first, as it does after RTLD_DEEPBIND. */
bool binding_has_global_scope(const struct link_map *map);
