/* A hash set of threads from any number of processes. Each member must begin with its ThreadKey. */
#pragma once

#include "analysis/profile/profile.h"

typedef struct {
	const Process *process;
	int32_t tid;
} ThreadKey;

static inline unsigned thread_key_hash(const void *pointer)
{
	const ThreadKey *key = pointer;

	return g_direct_hash(key->process) + key->tid;
}

static inline gboolean thread_keys_are_equal(const void *first, const void *second)
{
	const ThreadKey *a = first;
	const ThreadKey *b = second;

	return a->process == b->process && a->tid == b->tid;
}

static inline GHashTable *thread_key_set_new(GDestroyNotify free_value)
{
	return g_hash_table_new_full(thread_key_hash, thread_keys_are_equal, free_value, NULL);
}
