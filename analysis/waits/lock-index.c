#include "analysis/waits/lock-index.h"
#include "analysis/profile/tables.h"

/* Beyond this many, the locks whose addresses have been reused are forgotten. */
#define FORMER_INSTANCES_MAX (1 << 18)

/* One lock, for as long as it lives at its address. */
struct instance {
	uint64_t address;
	uint64_t generation;
	uint32_t init_site;
	LockStats *stats;
};

struct LockIndex {
	GHashTable *instances; /* The latest at each address. */
	GHashTable *former_instances;
	GHashTable *by_origin; /* LockStats by origin. */
	GPtrArray *all;
};

static uint64_t origin_key(const LockOrigin *origin)
{
	if (origin->lock.module)
		return origin->lock.address;
	return (uint64_t)origin->site << 16 | origin->number << 8 | origin->origin_kind;
}

static unsigned hash_origin(const void *origin)
{
	return g_int64_hash(&(uint64_t){ origin_key(origin) });
}

static gboolean origins_are_equal(const void *first, const void *second)
{
	const LockOrigin *a = first;
	const LockOrigin *b = second;

	return a->lock.module == b->lock.module && a->lock.kind == b->lock.kind &&
	       origin_key(a) == origin_key(b);
}

LockIndex *lock_index_new(void)
{
	LockIndex *index = g_new(LockIndex, 1);

	index->instances = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	index->former_instances = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL);
	index->by_origin = g_hash_table_new(hash_origin, origins_are_equal);
	index->all = g_ptr_array_new_with_free_func((GDestroyNotify)lock_stats_free);
	return index;
}

void lock_index_free(LockIndex *index)
{
	g_hash_table_unref(index->instances);
	g_hash_table_unref(index->former_instances);
	g_hash_table_unref(index->by_origin);
	g_ptr_array_unref(index->all);
	g_free(index);
}

/* A generation, init site or module of 0 is unknown, and matches any. */
static bool is_same_lock(const struct instance *instance, const struct lock_identity *lock)
{
	const struct lock_identity *known = instance ? &instance->stats->origin.lock : NULL;

	if (!known || known->kind != lock->kind ||
	    (lock->module && known->module && lock->module != known->module))
		return false;
	/* Each process has its own id for a shared lock's init site. */
	if (!lock->generation || lock->flags & LOCK_SHARED)
		return true;
	return lock->generation == instance->generation &&
	       (!lock->init_site || lock->init_site == instance->init_site);
}

/* Tallies arrive before the waits of their time, so an older generation may come up again. */
static LockStats *look_up(const LockIndex *index, const struct lock_identity *lock)
{
	struct instance wanted = { .address = lock->address, .generation = lock->generation };
	const struct instance *instance = g_hash_table_lookup(index->instances, &wanted);

	if (!is_same_lock(instance, lock))
		instance = g_hash_table_lookup(index->former_instances, &wanted);
	return is_same_lock(instance, lock) ? instance->stats : NULL;
}

LockOrigin lock_index_origin(const LockIndex *index, const struct lock_identity *lock,
			     OriginKind seen, uint32_t site)
{
	const LockStats *stats = look_up(index, lock);
	LockOrigin origin = { *lock, seen, site, 0 };

	if (stats) {
		origin = stats->origin;
		origin.lock = *lock;
	} else if (lock->init_site) {
		origin.origin_kind = ORIGIN_INITIALIZED;
		origin.site = lock->init_site;
	}
	return origin;
}

/* Gives the lock the first number that its site has not used, or else the last. */
static void choose_number(const LockIndex *index, LockOrigin *origin)
{
	bool is_single = origin->lock.address && !wait_kind_is_for_thread(origin->lock.kind);

	origin->number = is_single ? 1 : SEPARATE_LOCKS_MAX;
	while (origin->number < SEPARATE_LOCKS_MAX &&
	       g_hash_table_contains(index->by_origin, origin))
		origin->number++;
}

static void add_instance(LockIndex *index, const struct lock_identity *lock, LockStats *stats)
{
	struct instance instance = { lock->address, lock->generation, lock->init_site, stats };
	void *former;

	if (g_hash_table_size(index->former_instances) >= FORMER_INSTANCES_MAX)
		g_hash_table_remove_all(index->former_instances);
	if (g_hash_table_steal_extended(index->instances, &instance, &former, NULL))
		g_hash_table_add(index->former_instances, former);
	g_hash_table_add(index->instances, g_memdup2(&instance, sizeof instance));
	stats->count++;
}

LockStats *lock_index_find(LockIndex *index, const struct lock_identity *lock, OriginKind seen,
			   uint32_t site)
{
	LockStats *stats = look_up(index, lock);

	if (stats)
		return stats;

	LockOrigin origin = lock_index_origin(index, lock, seen, site);

	if (!lock->module && !lock->init_site)
		choose_number(index, &origin);
	stats = g_hash_table_lookup(index->by_origin, &origin);
	if (!stats) {
		stats = lock_stats_new(&origin);
		g_hash_table_insert(index->by_origin, &stats->origin, stats);
		g_ptr_array_add(index->all, stats);
	}
	if (lock->address)
		add_instance(index, lock, stats);
	else
		stats->has_uncounted = true;
	return stats;
}

const GPtrArray *lock_index_all(const LockIndex *index)
{
	return index->all;
}
