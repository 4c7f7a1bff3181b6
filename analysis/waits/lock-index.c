#include "analysis/waits/lock-index.h"

/* Beyond this, the locks whose address has gone to another are forgotten. */
#define FORMER_TENANTS_MAX (1 << 18)

/* One lock, for as long as it lives at its address. */
struct tenant {
	uint64_t address;
	uint32_t generation;
	uint32_t init_site;
	LockStats *stats;
};

struct LockIndex {
	GHashTable *tenants; /* The latest at each address. */
	GHashTable *former_tenants;
	GHashTable *groups; /* Ledger by origin. */
	GPtrArray *all;
};

static uint64_t group_of(const LockOrigin *origin)
{
	if (origin->lock.module)
		return origin->lock.address;
	return (uint64_t)origin->site << 16 | origin->number << 8 | origin->origin_kind;
}

static unsigned hash_origin(const void *origin)
{
	return g_int64_hash(&(uint64_t){ group_of(origin) });
}

static gboolean origins_are_equal(const void *first, const void *second)
{
	const LockOrigin *a = first;
	const LockOrigin *b = second;

	return a->lock.module == b->lock.module && a->lock.kind == b->lock.kind &&
	       group_of(a) == group_of(b);
}

static unsigned hash_tenant(const void *tenant)
{
	return g_int64_hash(tenant) * 31 + ((const struct tenant *)tenant)->generation;
}

static gboolean tenants_are_equal(const void *first, const void *second)
{
	const struct tenant *a = first;
	const struct tenant *b = second;

	return a->address == b->address && a->generation == b->generation;
}

LockIndex *lock_index_new(void)
{
	LockIndex *lock_index = g_new(LockIndex, 1);

	lock_index->tenants = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	lock_index->former_tenants =
		g_hash_table_new_full(hash_tenant, tenants_are_equal, g_free, NULL);
	lock_index->groups = g_hash_table_new(hash_origin, origins_are_equal);
	lock_index->all = g_ptr_array_new_with_free_func((GDestroyNotify)lock_stats_free);
	return lock_index;
}

void lock_index_free(LockIndex *lock_index)
{
	g_hash_table_unref(lock_index->tenants);
	g_hash_table_unref(lock_index->former_tenants);
	g_hash_table_unref(lock_index->groups);
	g_ptr_array_unref(lock_index->all);
	g_free(lock_index);
}

/* A life, a birth or a module of 0 is not known, and says nothing. */
static bool is_same_lock(const struct tenant *tenant, const struct lock_identity *lock)
{
	const struct lock_identity *known = tenant ? &tenant->stats->origin.lock : NULL;

	if (!known || known->kind != lock->kind ||
	    (lock->module && known->module && lock->module != known->module))
		return false;
	/* Each process has its own id for a shared lock's birth. */
	if (!lock->generation || lock->flags & LOCK_SHARED)
		return true;
	return lock->generation == tenant->generation &&
	       (!lock->init_site || lock->init_site == tenant->init_site);
}

/* Counts arrive before the waits of their time, so an older life may come up again. */
LockStats *lock_index_look_up(const LockIndex *lock_index, const struct lock_identity *lock)
{
	struct tenant wanted = { .address = lock->address, .generation = lock->generation };
	const struct tenant *tenant = g_hash_table_lookup(lock_index->tenants, &wanted);

	if (!is_same_lock(tenant, lock))
		tenant = g_hash_table_lookup(lock_index->former_tenants, &wanted);
	return is_same_lock(tenant, lock) ? tenant->stats : NULL;
}

LockOrigin lock_index_origin(const LockIndex *lock_index, const struct lock_identity *lock,
			     OriginKind seen, uint32_t site)
{
	const LockStats *stats = lock_index_look_up(lock_index, lock);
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
static void choose_number(const LockIndex *lock_index, LockOrigin *origin)
{
	bool is_single = origin->lock.address && !wait_kind_is_for_thread(origin->lock.kind);

	origin->number = is_single ? 1 : SEPARATE_LOCKS_MAX;
	while (origin->number < SEPARATE_LOCKS_MAX &&
	       g_hash_table_contains(lock_index->groups, origin))
		origin->number++;
}

static void move_in(LockIndex *lock_index, const struct lock_identity *lock, LockStats *stats)
{
	struct tenant tenant = { lock->address, lock->generation, lock->init_site, stats };
	void *former;

	if (g_hash_table_size(lock_index->former_tenants) >= FORMER_TENANTS_MAX)
		g_hash_table_remove_all(lock_index->former_tenants);
	if (g_hash_table_steal_extended(lock_index->tenants, &tenant, &former, NULL))
		g_hash_table_add(lock_index->former_tenants, former);
	g_hash_table_add(lock_index->tenants, g_memdup2(&tenant, sizeof tenant));
	stats->count++;
}

LockStats *lock_index_find(LockIndex *lock_index, const struct lock_identity *lock, OriginKind seen,
			   uint32_t site)
{
	LockStats *stats = lock_index_look_up(lock_index, lock);

	if (stats)
		return stats;

	LockOrigin origin = lock_index_origin(lock_index, lock, seen, site);

	if (!lock->module && !lock->init_site)
		choose_number(lock_index, &origin);
	stats = g_hash_table_lookup(lock_index->groups, &origin);
	if (!stats) {
		stats = lock_stats_new(&origin);
		g_hash_table_insert(lock_index->groups, &stats->origin, stats);
		g_ptr_array_add(lock_index->all, stats);
	}
	if (lock->address)
		move_in(lock_index, lock, stats);
	else
		stats->has_uncounted = true;
	return stats;
}

const GPtrArray *lock_index_all(const LockIndex *lock_index)
{
	return lock_index->all;
}
