/*
 * A rule is a row of unwind data cut down to what nearly every frame needs: how to get the caller's
 * program counter, stack pointer and frame pointer from its own. It is a number of RULE_BITS bits,
 * so that it shares one word of the cache with its address.
 *
 *	bits 0-15	offset, in words
 *	bits 16-23	slot, in words
 *	bits 24-27	kind
 *	bit 28		RULE_SAVES_FP
 *
 * In a plain rule, the CFA is a base register plus the offset. Where a call pushes its return
 * address, that is just below the CFA, and the caller's frame pointer is at CFA - slot. With a link
 * register, the slot is signed and locates the return address: from the base, since gcc saves it
 * at the bottom of a frame, or if negative from the CFA, since clang saves it at the top. The
 * caller's frame pointer is then just below it, if RULE_SAVES_FP.
 *
 * Only the two plain kinds have an offset. Applying any other rule as if it were plain thus yields
 * a frame of no size, which a walk rejects anyway: its hot loop need not test the kind.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "unwind/target.h"

#define RULE_BITS 30

#define RULE_SAVES_FP (1U << 28)

/* Without a link register: the return address's own slot. */
#define RULE_FP_UNCHANGED 1

enum rule_kind {
	/* The plain kinds. */
	RULE_FROM_FP = 1,
	RULE_FROM_SP = 2,
	/* gcc's over-aligned frames: the CFA is saved at FP - slot, the caller's FP at FP. */
	RULE_REALIGNED = 4,
	RULE_SIGNAL = 6,     /* The kernel's signal frame. */
	RULE_GENERAL = 8,    /* Needs context_step. */
	RULE_OUTERMOST = 10, /* Declares that it has no caller. */
	RULE_NO_DATA = 12,
	/* The return address is in the link register, and the CFA is SP + slot. */
	RULE_LEAF = 14,
};

/* Never 0. @cacheable is as for fde_find. */
uint32_t rule_derive(const struct unwind_target *target, uintptr_t address, bool *cacheable);

static inline uintptr_t rule_offset_bytes(uint32_t rule)
{
	return (uintptr_t)(uint16_t)rule * MACHINE_WORD;
}

static inline uintptr_t rule_slot(uint32_t rule)
{
	return (uint8_t)(rule >> 16);
}

static inline enum rule_kind rule_kind(uint32_t rule)
{
	return rule >> 24 & 0xf;
}

/* No other kind is odd. */
static inline bool rule_is_from_fp(uint32_t rule)
{
	return rule & RULE_FROM_FP << 24;
}

/* The rest is for plain rules. */

static inline bool rule_saves_fp(uint32_t rule)
{
	return MACHINE_HAS_LINK_REGISTER ? rule & RULE_SAVES_FP
					 : rule_slot(rule) != RULE_FP_UNCHANGED;
}

/* Where the return address is saved. */
static inline uintptr_t rule_return_location(uint32_t rule, uintptr_t cfa)
{
	if (!MACHINE_HAS_LINK_REGISTER)
		return cfa - MACHINE_WORD;

	int8_t slot = (int8_t)rule_slot(rule);

	return cfa - (slot < 0 ? 0 : rule_offset_bytes(rule)) + slot * MACHINE_WORD;
}

/* Where the caller's frame pointer is, or else the return address: a load needs no branch. */
static inline uintptr_t rule_fp_location(uint32_t rule, uintptr_t cfa)
{
	if (!MACHINE_HAS_LINK_REGISTER)
		return cfa - rule_slot(rule) * MACHINE_WORD;
	return rule_return_location(rule, cfa) - (rule_saves_fp(rule) ? MACHINE_WORD : 0);
}
