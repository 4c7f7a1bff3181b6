/*
 * Points the loaded objects' GOT entries at the wrappers, and back again. An attach needs this,
 * because the program was bound before this library came.
 *
 * An entry is changed only if it leads to the very function that the wrapper forwards to. So a
 * library that uses an older version of a function, or another allocator, keeps it. The result is
 * what preloading gives, where the executable's own definitions also come before the wrappers.
 * Pointers in static data that the dynamic linker has filled in count as entries too.
 *
 * Only one thread at a time may be in these functions. None of them locks or allocates.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Redirects every object, and returns 0 or an errno value. Hold the dynamic linker's lock. */
int got_redirect_all(void);

/* Redirects a library that is about to run its constructors, and those that were loaded with it. */
void got_redirect_new(const struct link_map *starting);

/* Call this before a library is unloaded. */
void got_forget(const struct link_map *map);

/* Whether got_redirect_all() has been called since the last got_restore(). Any thread may ask. */
bool got_is_redirected(void);

/*
 * Undoes the redirection, even in a signal handler. @has_loader_lock says that no library can be
 * unloaded meanwhile. Otherwise, one that would not call got_forget() first is left as it is.
 */
void got_restore(bool has_loader_lock);
