/*
 * A rule is a row of unwind data, reduced to what nearly every frame needs: how to get the caller's
 * program counter, stack pointer (SP) and frame pointer (FP). It is a number of RULE_BITS bits, so
 * that it fits in one word of the cache together with its address.
 *
 *	bits 0-15	offset, in words
 *	bits 16-23	slot, in words
 *	bits 24-27	kind
 *	bit 28		RULE_SAVES_FP
 *
 * In a plain rule, the CFA is a base register plus the offset. The slot has one of two meanings:
 * - Without a link register, the return address is just below the CFA, and the caller's FP is saved
 *   at CFA - slot.
 * - With a link register, the slot is signed and locates the return address. It counts up from the
 *   base register (gcc saves the address at the bottom of a frame) or, if it is negative, down from
 *   the CFA (clang saves it at the top). If RULE_SAVES_FP is set, the caller's FP is just below the
 *   return address.
 *
 * Only the two plain kinds have an offset. So applying any other rule as if it were plain gives a
 * frame of size 0, which a walk rejects anyway. That saves the hot loop a test of the kind.
 */
#pragma once

#include "unwind/target.h"

#define RULE_BITS 30

#define RULE_SAVES_FP (1U << 28)

/* Without a link register, this slot (that of the return address) means that FP is not saved. */
#define RULE_FP_UNCHANGED 1

enum rule_kind {
	/* The plain kinds. */
	RULE_FROM_FP = 1,
	RULE_FROM_SP = 2,
	/* In gcc's over-aligned frames, the CFA is saved at FP - slot and the caller's FP at FP. */
	RULE_REALIGNED = 4,
	RULE_SIGNAL = 6,     /* The kernel's signal frame. */
	RULE_GENERAL = 8,    /* The frame needs context_step(). */
	RULE_OUTERMOST = 10, /* The unwind data says that there is no caller. */
	RULE_NO_DATA = 12,
	/* The return address is in the link register, and the CFA is SP + slot. */
	RULE_LEAF = 14,
};

/* Returns the rule, never 0, for the instruction at @address. See fde_find() for @cacheable. */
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

/* RULE_FROM_FP is the only odd kind, so one bit is enough to test. */
static inline bool rule_is_from_fp(uint32_t rule)
{
	return rule & RULE_FROM_FP << 24;
}

/* The remaining functions are only for plain rules. */

static inline bool rule_saves_fp(uint32_t rule)
{
	return MACHINE_HAS_LINK_REGISTER ? rule & RULE_SAVES_FP
					 : rule_slot(rule) != RULE_FP_UNCHANGED;
}

static inline uintptr_t rule_return_location(uint32_t rule, uintptr_t cfa)
{
	if (!MACHINE_HAS_LINK_REGISTER)
		return cfa - MACHINE_WORD;

	int8_t slot = (int8_t)rule_slot(rule);

	return cfa - (slot < 0 ? 0 : rule_offset_bytes(rule)) + slot * MACHINE_WORD;
}

/*
 * Returns where the caller's frame pointer is saved. If it is not saved, this returns where the
 * return address is, so that the result can always be loaded without a branch.
 */
static inline uintptr_t rule_fp_location(uint32_t rule, uintptr_t cfa)
{
	if (!MACHINE_HAS_LINK_REGISTER)
		return cfa - rule_slot(rule) * MACHINE_WORD;
	return rule_return_location(rule, cfa) - (rule_saves_fp(rule) ? MACHINE_WORD : 0);
}
