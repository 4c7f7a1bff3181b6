/*
 * A rule is a row of unwind data cut down to what nearly every frame needs: how to get the caller's
 * program counter, stack pointer and frame pointer from its own. It is a number of RULE_BITS bits,
 * so that it shares one word of the cache with its address.
 *
 *	bits 0-15	offset, in words
 *	bits 16-23	slot, in words
 *	bits 24-29	kind
 *
 * Only the two plain kinds have an offset. Applying any other rule as if it were plain thus yields
 * a frame of no size, which a walk rejects anyway: its hot loop need not test the kind.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/unwind/machine.h"

#define RULE_BITS 30

/* The return address's own slot. Reading it is harmless, so the load needs no branch. */
#define RULE_FP_UNCHANGED (MACHINE_RETURN_SLOT / MACHINE_WORD)

enum rule_kind {
	/* Plain: CFA = register + offset, and the caller's frame pointer is at CFA - slot. */
	RULE_FROM_FP = 1,
	RULE_FROM_SP = 2,
	/* gcc's over-aligned frames: the CFA is saved at FP - slot, the caller's FP at FP. */
	RULE_REALIGNED = 4,
	RULE_SIGNAL = 6,     /* The kernel's signal frame. */
	RULE_GENERAL = 8,    /* Needs context_step. */
	RULE_OUTERMOST = 10, /* Declares that it has no caller. */
	RULE_NO_DATA = 12,
};

/* Never 0. @lasting is as for fde_find. */
uint32_t rule_derive(uintptr_t address, bool *lasting);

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
	return rule >> 24 & 0x3f;
}

/* No other kind is odd. */
static inline bool rule_is_from_fp(uint32_t rule)
{
	return rule & RULE_FROM_FP << 24;
}
