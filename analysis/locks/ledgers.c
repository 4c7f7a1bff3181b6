#include "analysis/locks/ledgers.h"

/* The latest lock at an address. */
struct tenant {
	uint64_t address;
	uint32_t life;
	uint32_t birth;
	Ledger *ledger;
};

struct Ledgers {
	GHashTable *tenants;
	GHashTable *groups; /* Ledger by origin. */
	GPtrArray *all;
};

static uint64_t group_of(const LockOrigin *origin)
{
	return origin->lock.module ? origin->lock.address
				   : (uint64_t)origin->born << 32 | origin->site;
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

Ledgers *ledgers_new(void)
{
	Ledgers *ledgers = g_new(Ledgers, 1);

	ledgers->tenants = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	ledgers->groups = g_hash_table_new(hash_origin, origins_are_equal);
	ledgers->all = g_ptr_array_new_with_free_func((GDestroyNotify)ledger_free);
	return ledgers;
}

void ledgers_free(Ledgers *ledgers)
{
	g_hash_table_unref(ledgers->tenants);
	g_hash_table_unref(ledgers->groups);
	g_ptr_array_unref(ledgers->all);
	g_free(ledgers);
}

/* A life of 0 is not known, and says nothing. */
static bool is_same_lock(const struct tenant *tenant, const struct lock_identity *lock)
{
	if (!tenant || tenant->ledger->origin.lock.kind != lock->kind)
		return false;
	/* Each process has its own id for a shared lock's birth. */
	if (!lock->life || lock->flags & LOCK_SHARED)
		return true;
	return lock->life == tenant->life && (!lock->birth || lock->birth == tenant->birth);
}

LockOrigin ledgers_origin(const Ledgers *ledgers, const struct lock_identity *lock, Born seen,
			  uint32_t site)
{
	const struct tenant *tenant = g_hash_table_lookup(ledgers->tenants, &lock->address);
	LockOrigin origin = { *lock, seen, site };

	if (is_same_lock(tenant, lock)) {
		origin.born = tenant->ledger->origin.born;
		origin.site = tenant->ledger->origin.site;
	} else if (lock->birth) {
		origin.born = BORN_INITIALIZED;
		origin.site = lock->birth;
	}
	return origin;
}

Ledger *ledgers_find(Ledgers *ledgers, const struct lock_identity *lock, Born seen, uint32_t site)
{
	struct tenant *tenant = g_hash_table_lookup(ledgers->tenants, &lock->address);

	if (is_same_lock(tenant, lock))
		return tenant->ledger;

	LockOrigin origin = ledgers_origin(ledgers, lock, seen, site);
	Ledger *ledger = g_hash_table_lookup(ledgers->groups, &origin);

	if (!ledger) {
		ledger = ledger_new(&origin);
		g_hash_table_insert(ledgers->groups, &ledger->origin, ledger);
		g_ptr_array_add(ledgers->all, ledger);
	}
	if (!lock->address)
		return ledger;
	/* Counts arrive before the waits of their time, so an older life may come up again. */
	ledger->count += !tenant || tenant->ledger != ledger || lock->life > tenant->life;
	if (!tenant) {
		tenant = g_new(struct tenant, 1);
		tenant->address = lock->address;
		g_hash_table_add(ledgers->tenants, tenant);
	}
	*tenant = (struct tenant){ lock->address, lock->life, lock->birth, ledger };
	return ledger;
}

const GPtrArray *ledgers_all(const Ledgers *ledgers)
{
	return ledgers->all;
}
