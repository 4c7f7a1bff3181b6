/*
 * Records which locks were taken while which others were held, so that the analysis can find orders
 * that could deadlock even though they did not. A pair's stack is unwound when the pair is new, and
 * not each time that it occurs.
 */
#include <sys/param.h>

#include "runtime/core/append-table.h"
#include "runtime/core/stack-table.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/lock-site.h"
#include "runtime/locks/lock-table.h"
#include "runtime/locks/tally.h"

/* A new lock is paired with this many of the newest holds. The other pairs follow transitively. */
#define PAIRED_HOLDS_MAX 8

struct key {
	struct arena_thread *slot;
	const struct arena_hold *held;
	const struct lock_identity *taken;
	uintptr_t caller;
};

static struct arena_order *order_at(uint32_t number)
{
	struct arena_order *first = weft_runtime.arena->orders;

	if (number - 1 < FIRST_ORDERS)
		return &first[number - 1];
	return extents_find(TABLE_ORDERS, number - 1 - FIRST_ORDERS, sizeof *first) ?: first;
}

static uint32_t *children(uint32_t number)
{
	return order_at(number)->children;
}

static bool matches(uint32_t number, const void *pointer)
{
	const struct arena_order *order = order_at(number);
	const struct key *key = pointer;

	return order->held.address == key->held->lock &&
	       order->held.generation == key->held->generation &&
	       order->taken.address == key->taken->address &&
	       order->taken.generation == key->taken->generation;
}

/* A gate is an exclusive lock. Opposite orders cannot deadlock if both are under one gate. */
static bool is_gate(const struct arena_hold *hold)
{
	return hold_is_live(hold) && !(hold->flags & LOCK_READER) && !lock_kind_is_sync(hold->kind);
}

static __attribute__((noinline)) uint32_t add(const void *pointer)
{
	uint32_t number = extents_append(TABLE_ORDERS, &weft_runtime.arena->orders_used,
					 ARENA_ORDERS, FIRST_ORDERS, sizeof(struct arena_order));

	if (!number)
		return 0;

	struct arena_order *order = order_at(number);
	const struct key *key = pointer;
	const struct arena_hold *held = key->held;
	size_t gates = 0;

	order->held = lock_table_describe_hold(key->slot, held);
	order->taken = *key->taken;
	lock_table_describe(&order->taken);
	order->held_site = lock_site_stack(held);
	order->stack = stack_table_capture(key->slot, key->caller);
	order->tid = key->slot->tid;
	/* The outermost holds are the most likely to be there next time too. */
	for (uint32_t age = MIN(key->slot->hold_count, ARENA_HOLDS); age && gates < ORDER_GATES;
	     age--) {
		const struct arena_hold *other = holds_at(key->slot, age);

		if (other->lock != held->lock && is_gate(other))
			order->gates[gates++] = other->lock;
	}
	/* Pairs with the barrier in the drain's emit_tallies(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(order->ready, 1);
	return number;
}

static bool holds_gate(struct arena_thread *slot, uintptr_t gate)
{
	for (uint32_t age = MIN(slot->hold_count, ARENA_HOLDS); age; age--) {
		if (holds_at(slot, age)->lock == gate && is_gate(holds_at(slot, age)))
			return true;
	}
	return false;
}

/* Clears each fact that made the order look harmless, if this occurrence contradicts it. */
static void update(struct arena_order *order, const struct key *key)
{
	uint16_t harmless = LOCK_TRIED | LOCK_READER;

	if (order->taken.flags & harmless & ~key->taken->flags) {
		order->taken.flags &= key->taken->flags | ~harmless;
		order->held_site = lock_site_stack(key->held);
		order->stack = stack_table_capture(key->slot, key->caller);
	}
	if (order->held.flags & LOCK_READER & ~key->held->flags)
		order->held.flags &= ~LOCK_READER;
	if (order->tid && order->tid != key->slot->tid)
		order->tid = 0;
	for (size_t i = 0; i < ORDER_GATES; i++) {
		if (order->gates[i] && !holds_gate(key->slot, order->gates[i]))
			order->gates[i] = 0;
	}
	/* Pairs with the exchange in the drain's emit_order(). */
	cmm_smp_wmb();
	if (!CMM_LOAD_SHARED(order->used))
		CMM_STORE_SHARED(order->used, 1);
}

void lock_order_note(struct arena_thread *slot, const struct lock_identity *lock, uintptr_t caller)
{
	struct append_table table = { weft_process.order_roots, children, matches, add };

	/* Taking a lock that the thread already holds cannot wait for another thread. */
	if (holds_find_site(slot, lock->address))
		return;
	for (uint32_t age = 1; age <= MIN(slot->hold_count, PAIRED_HOLDS_MAX); age++) {
		struct key key = { slot, holds_at(slot, age), lock, caller };

		if (!hold_is_live(key.held) || lock_kind_is_sync(key.held->kind))
			continue;

		uint32_t number = append_table_find(table,
						    (key.held->lock + key.held->generation) * 31 +
							    lock->address + lock->generation,
						    &key);

		if (number)
			update(order_at(number), &key);
		else
			process_count_loss(LOSS_ORDER_TABLE);
	}
}
