#include "analysis/timeline/name-cache.h"

struct NameCache {
	Image *image;
	GHashTable *stacks; /* By id. */
	GHashTable *causes; /* By the ids of the unlock and the site. */
	GHashTable *locks;  /* By ledger. */
};

static unsigned hash_ids(const void *ids)
{
	return (unsigned)(*(const uint64_t *)ids * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

NameCache *name_cache_new(Image *image)
{
	NameCache *cache = g_new(NameCache, 1);

	*cache = (NameCache){ image, g_hash_table_new(NULL, NULL),
			      g_hash_table_new_full(hash_ids, g_int64_equal, g_free, NULL),
			      g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	return cache;
}

void name_cache_free(NameCache *cache)
{
	g_hash_table_unref(cache->stacks);
	g_hash_table_unref(cache->causes);
	g_hash_table_unref(cache->locks);
	g_free(cache);
}

/* After a loss, or in a snapshot, a definition may come only with the next epoch. */
static bool is_settled(const NameCache *cache, uint32_t id)
{
	return id <= STACK_ID_LOST || image_stack(cache->image, id);
}

const Stack *name_cache_stack(NameCache *cache, uint32_t id)
{
	const Stack *stack = g_hash_table_lookup(cache->stacks, GUINT_TO_POINTER(id));

	if (stack)
		return stack;
	stack = symbolize_stack(cache->image, id);
	if (is_settled(cache, id))
		g_hash_table_insert(cache->stacks, GUINT_TO_POINTER(id), (void *)stack);
	return stack;
}

const Stack *name_cache_cause(NameCache *cache, Cause cause)
{
	uint64_t ids = (uint64_t)cause.stack << 32 | cause.site;
	const Stack *stack = g_hash_table_lookup(cache->causes, &ids);

	if (stack)
		return stack;
	stack = lock_naming_cause(cache->image, cause);
	if (is_settled(cache, cause.stack) && is_settled(cache, cause.site))
		g_hash_table_insert(cache->causes, g_memdup2(&ids, sizeof ids), (void *)stack);
	return stack;
}

const LockName *name_cache_lock(NameCache *cache, const LockStats *stats)
{
	LockName *name = g_hash_table_lookup(cache->locks, stats);

	if (name && (name->origin_site || stats->origin.lock.module ||
		     !image_stack(cache->image, stats->origin.site)))
		return name;
	name = g_new(LockName, 1);
	*name = lock_naming_name(cache->image, &stats->origin);
	g_hash_table_insert(cache->locks, (void *)stats, name);
	return name;
}
