/* Finds out which loaded library a function lies in, without locking or allocating. */
#pragma once

#include <gnu/lib-names.h>
#include <string.h>

#include "unwind/find-object.h"

/* Returns NULL if @address is in no library. */
static inline const struct link_map *library_of(const void *address)
{
	struct dl_find_object object;

	return find_object(address, &object) == 0 ? object.dlfo_link_map : NULL;
}

/* Returns the library's file name without its folder, or "" if there is none. */
static inline const char *library_name_of(const void *address)
{
	const struct link_map *library = library_of(address);

	return library ? basename(library->l_name) : "";
}

/* If a real function is not glibc's, another library wraps it too, such as a sanitizer. */
static inline bool library_is_glibc(const void *function)
{
	return strcmp(library_name_of(function), LIBC_SO) == 0;
}

/*
 * Withdraws symbols from this library's exports, as if it had never had them. Callers that are
 * already bound to them stay bound. Does nothing if the table is not writable.
 */
void exports_withdraw(bool (*is_unwanted)(const char *name));
