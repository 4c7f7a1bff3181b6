/* A hash set of threads from any number of processes. Each member must begin with its ThreadKey. */
#pragma once

#include "analysis/profile/profile.h"

typedef struct {
	const Process *process;
	int64_t tid;
} ThreadKey;

static inline GHashTable *thread_key_set_new(GDestroyNotify free_value)
{
	return g_hash_table_new_full(pair_hash, pair_equal, free_value, NULL);
}
