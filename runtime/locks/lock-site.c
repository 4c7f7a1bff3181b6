#include "runtime/locks/lock-site.h"

#include <sys/param.h>

#include "runtime/core/stack-table.h"
#include "runtime/locks/holds.h"
#include "unwind/patched.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

#define WRAPPER_FRAMES 4

#define KNOWN_SITES 4096
#define SITE_IS_WRAPPER (1ULL << 62)

/* The sites whose first hold has ended. Those in a lock wrapper have SITE_IS_WRAPPER set. */
static uint64_t known_sites[KNOWN_SITES];

static uint64_t *known_site(uint64_t site)
{
	return &known_sites[(site * HASH_MULTIPLIER >> 32) % KNOWN_SITES];
}

bool lock_site_has_frame_pointer(uintptr_t site)
{
	uint32_t rule = unwind_find_rule(site);

	/* With a link register, gcc bases the CFA on SP even if there is a frame pointer. */
	return rule_is_from_fp(rule) || (MACHINE_HAS_LINK_REGISTER && rule_saves_fp(rule));
}

/* Returns whether the function that took the lock has its return address one word above its SP. */
static bool returns_through_outer_word(const struct arena_hold *hold)
{
	uint32_t rule = unwind_find_rule(hold->site);
	bool fp_equals_sp = hold->outer & 1;

	return (rule_kind(rule) == RULE_FROM_SP || (rule_is_from_fp(rule) && fp_equals_sp)) &&
	       rule_return_location(rule, rule_offset_bytes(rule)) == MACHINE_WORD;
}

static size_t copy_stack(uint32_t id, uintptr_t *frames)
{
	const struct arena_stack *stack = stack_table_at(id, 0);
	size_t depth = stack ? MIN(CMM_LOAD_SHARED(stack->depth), LOCK_SITE_FRAMES) : 0;

	if (!stack_table_at(id, depth))
		return 0;
	for (size_t i = 0; i < depth; i++)
		frames[i] = stack->frames[i];
	return depth;
}

size_t lock_site_frames(const struct arena_hold *hold, uintptr_t frames[LOCK_SITE_FRAMES])
{
	if (hold->site & SITE_IS_STACK)
		return copy_stack((uint32_t)hold->site, frames);
	if (hold->flags & HOLD_OUTER_IS_STACK)
		return copy_stack((uint32_t)hold->outer, frames);
	frames[0] = patched_return_address(hold->site) - 1;
	frames[1] = patched_return_address(machine_code_address(hold->outer >> 1)) - 1;
	return hold->outer && returns_through_outer_word(hold) ? 2 : 1;
}

uint32_t lock_site_stack(const struct arena_hold *hold)
{
	uintptr_t frames[LOCK_SITE_FRAMES];

	if (hold->site & SITE_IS_STACK)
		return (uint32_t)hold->site;
	if (hold->flags & HOLD_OUTER_IS_STACK)
		return (uint32_t)hold->outer;
	return stack_table_intern(frames, lock_site_frames(hold, frames));
}

void lock_site_complete_holds(struct arena_thread *slot)
{
	for (uint32_t age = MIN(slot->hold_count, ARENA_HOLDS); age; age--) {
		struct arena_hold *hold = holds_at(slot, age);

		if (!hold_is_live(hold))
			continue;
		hold->outer = lock_site_stack(hold);
		/* The drain may be reading the hold. */
		cmm_smp_wmb();
		hold->flags |= HOLD_OUTER_IS_STACK;
	}
}

uint64_t lock_site_for_counting(uint64_t site)
{
	uintptr_t frames[WRAPPER_FRAMES];

	if (caa_likely(CMM_LOAD_SHARED(*known_site(site)) == site) || site & SITE_IS_STACK)
		return site;
	return SITE_IS_STACK |
	       stack_table_intern(frames, unwind_stack(site, frames, WRAPPER_FRAMES));
}

void weft_lock_site_learn(const struct arena_hold *hold, uintptr_t caller)
{
	uint64_t *known = known_site(hold->site);
	uintptr_t taken[LOCK_SITE_FRAMES];
	uintptr_t released[LOCK_SITE_FRAMES];

	if (hold->site & SITE_IS_STACK ||
	    (CMM_LOAD_SHARED(*known) & ~SITE_IS_WRAPPER) == hold->site)
		return;

	/* If the function that took the lock has not returned, its caller is still on the stack. */
	bool has_returned = lock_site_frames(hold, taken) > 1;

	for (size_t i = unwind_stack(caller, released, LOCK_SITE_FRAMES); i-- && has_returned;)
		has_returned = released[i] != taken[1];
	CMM_STORE_SHARED(*known, hold->site | (has_returned ? SITE_IS_WRAPPER : 0));
}
