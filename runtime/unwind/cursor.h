/*
 * A position in a walk: the three registers that compact rules follow, and the step that a plain
 * rule describes. This is the hot loop's body.
 */
#pragma once

#include <urcu/compiler.h>

#include "runtime/unwind/extent.h"
#include "runtime/unwind/rule.h"

/* Without optimization, inlining would only pile up every copy's variables on the stack. */
#ifdef __OPTIMIZE__
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif

/* Asking for its frame's address gives a function a frame record, whatever the compiler flags. */
#define OWN_FRAME_RECORD() ((uintptr_t)__builtin_frame_address(0))

struct cursor {
	/* A return address, or one more than the address at which a signal interrupted. */
	uintptr_t pc;
	uintptr_t sp;
	uintptr_t fp;
};

/* The position of the caller of the function that owns @record. */
static ALWAYS_INLINE struct cursor cursor_from_record(uintptr_t record)
{
	uintptr_t cfa = record + MACHINE_FRAME_RECORD;

	return (struct cursor){
		.pc = extent_peek(cfa - MACHINE_RETURN_SLOT),
		.sp = cfa,
		.fp = extent_peek(record),
	};
}

/* Frames of all shapes alternate without a pattern, so this selects instead of branching. */
static ALWAYS_INLINE bool cursor_step(struct cursor *cursor, uint32_t rule, uintptr_t ceiling)
{
	uintptr_t base = rule_is_from_fp(rule) ? cursor->fp : cursor->sp;
	uintptr_t cfa = base + rule_offset_bytes(rule);

	if (caa_unlikely(cfa <= cursor->sp || cfa > ceiling))
		return false;

	uintptr_t saved_fp = extent_peek(cfa - rule_slot(rule) * MACHINE_WORD);

	/* Or the compiler would load it only when it is needed, behind a branch. */
	__asm__("" : "+r"(saved_fp));
	cursor->pc = extent_peek(cfa - MACHINE_RETURN_SLOT);
	cursor->sp = cfa;
	cursor->fp = rule_slot(rule) == RULE_FP_UNCHANGED ? cursor->fp : saved_fp;
	return true;
}
