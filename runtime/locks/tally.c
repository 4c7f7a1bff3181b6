#include "runtime/locks/tally.h"

#include "runtime/core/append-table.h"
#include "runtime/core/module-table.h"
#include "runtime/core/stack-table.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/lock-site.h"
#include "runtime/locks/lock-table.h"

/* Once this many tallies are in use, locks outside any module are merged by init site and site. */
#define SINGLE_LOCKS_MAX 6144

struct key {
	const struct lock_identity *lock;
	uint64_t site;
	uint32_t limit; /* No tally is added once so many are in use. */
};

static uint32_t *children(uint32_t number)
{
	return number <= ARENA_TALLIES ? tally_at(number)->children : NULL;
}

static bool matches(uint32_t number, const void *pointer)
{
	const struct arena_tally *tally = tally_at(number);
	const struct key *key = pointer;

	return tally->lock.address == key->lock->address &&
	       tally->lock.generation == key->lock->generation && tally->raw_site == key->site &&
	       (key->lock->address || tally->lock.init_site == key->lock->init_site);
}

static __attribute__((noinline)) uint32_t add(const void *pointer)
{
	const struct key *key = pointer;
	uint32_t number = extents_append(TABLE_TALLIES, &weft_runtime.arena->tallies_used,
					 key->limit, FIRST_TALLIES, sizeof(struct arena_tally));

	if (!number)
		return 0;

	struct arena_tally *tally = tally_at(number);

	tally->raw_site = key->site;
	tally->site = stack_table_site(key->site);
	tally->lock = *key->lock;
	if (key->lock->address)
		lock_table_describe(&tally->lock);
	/* Pairs with the barrier in the drain's emit_tallies(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(tally->ready, 1);
	return number;
}

static inline uint32_t look_up(const struct key *key)
{
	struct append_table table = { weft_process.tally_roots, children, matches, add };

	return append_table_find(
		table,
		(key->lock->address + key->lock->generation + key->lock->init_site) * 31 +
			key->site,
		key);
}

/* Sets the lock's generation. Returns its tally's number, or counts a loss and returns 0. */
static uint32_t find(struct arena_thread *slot, struct lock_identity *lock, uint64_t site)
{
	lock_table_find_generation(slot, lock);

	struct key key = { lock, site, SINGLE_LOCKS_MAX };
	uint32_t number = look_up(&key);

	if (caa_likely(number))
		return number;

	struct lock_identity merged = { .init_site = lock_table_init_site(lock),
					.kind = lock->kind };

	if (!module_table_find(lock->address))
		key.lock = &merged;
	key.limit = ARENA_TALLIES;
	number = look_up(&key);
	if (!number)
		process_count_loss(LOSS_TALLY_TABLE);
	return number;
}

void weft_tally_failed_try(struct arena_thread *slot, struct lock_identity lock, uint64_t site)
{
	uint32_t number = find(slot, &lock, lock_site_for_counting(site));

	if (number)
		uatomic_inc(&tally_at(number)->failed_tries);
}

INLINE_CALLS void weft_tally_acquisition(struct arena_thread *slot, struct arena_hold *hold,
					 uintptr_t caller)
{
	struct lock_identity lock = { .address = hold->lock,
				      .kind = hold->kind,
				      .flags = hold->flags };
	uint64_t site = lock_site_for_counting(hold->site);

	if (caa_unlikely(!weft_runtime.arena->all_locks))
		weft_runtime.arena->all_locks = true;
	hold->tally = find(slot, &lock, site);
	hold->generation = lock.generation;
	if (site != hold->site) {
		hold->outer = (uint32_t)site;
		hold->flags |= HOLD_OUTER_IS_STACK;
	}
	if (hold->tally) {
		struct arena_tally *tally = tally_at(hold->tally);

		tally_add(tally, hold, &tally->acquisitions, 1);
	}
	if (slot->hold_count)
		lock_order_note(slot, &lock, caller);
	if (slot->hold_count >= ARENA_HOLDS && !weft_thread.hold_overflow &&
	    !weft_runtime.sandboxed)
		holds_map_overflow();
}
