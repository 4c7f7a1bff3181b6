/* Two things that GHashTable lacks: finding or adding in one step, and keys of two words. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

static inline void *set_get_sized(GHashTable *set, const void *key, size_t key_size, size_t size)
{
	void *member = g_hash_table_lookup(set, key);

	if (!member) {
		member = memcpy(g_malloc0(size), key, key_size);
		g_hash_table_add(set, member);
	}
	return member;
}

/* Finds a member of @set by *@key, or adds a @type that begins with that key and is else zeroed. */
#define set_get(type, set, key) ((type *)set_get_sized(set, key, sizeof *(key), sizeof(type)))

/* These two are for keys that begin with two members of 64 bits each, such as pointers. */
static inline unsigned pair_hash(const void *pair)
{
	return g_int64_hash(pair) * 31 + g_int64_hash((const uint64_t *)pair + 1);
}

static inline gboolean pair_equal(const void *first, const void *second)
{
	return memcmp(first, second, 2 * sizeof(uint64_t)) == 0;
}
