/*
 * A position in a walk: the three registers that compact rules follow, and the step that a plain
 * rule describes. This is the hot loop's body.
 */
#pragma once

#include <urcu/compiler.h>

#include "unwind/rule.h"
#include "unwind/stack-bounds.h"

/* Without optimization, inlining would only pile up every copy's variables on the stack. */
#ifdef __OPTIMIZE__
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif

struct cursor {
	/* A return address, or one more than the address at which a signal interrupted. */
	uintptr_t pc;
	uintptr_t sp;
	uintptr_t fp;
};

/* Where a walk starts: the frame record and the CFA of the function that makes it. */
struct origin {
	uintptr_t record;
	uintptr_t cfa;
};

/*
 * Asking for its frame's address gives a function a frame record, whatever the compiler flags. With
 * a link register, that may lie anywhere in the frame.
 */
#define OWN_FRAME_RECORD() ((uintptr_t)__builtin_frame_address(0))
#define OWN_ORIGIN()                                                                   \
	((struct origin){ OWN_FRAME_RECORD(),                                          \
			  MACHINE_HAS_LINK_REGISTER ? (uintptr_t)__builtin_dwarf_cfa() \
						    : OWN_FRAME_RECORD() + MACHINE_FRAME_RECORD })

/* The position of that function's caller. */
static ALWAYS_INLINE struct cursor cursor_from_origin(struct origin origin)
{
	return (struct cursor){
		.pc = machine_code_address(stack_bounds_peek(origin.record + MACHINE_WORD)),
		.sp = origin.cfa,
		.fp = stack_bounds_peek(origin.record),
	};
}

static ALWAYS_INLINE uintptr_t cursor_cfa(const struct cursor *cursor, uint32_t rule)
{
	return (rule_is_from_fp(rule) ? cursor->fp : cursor->sp) + rule_offset_bytes(rule);
}

/* Frames of all shapes alternate without a pattern, so this selects instead of branching. */
static ALWAYS_INLINE bool cursor_step(struct cursor *cursor, uint32_t rule, uintptr_t ceiling)
{
	uintptr_t cfa = cursor_cfa(cursor, rule);

	if (caa_unlikely(cfa <= cursor->sp || cfa > ceiling))
		return false;
	/* There is no red zone to vouch for a slot that is far from the CFA. */
	if (MACHINE_HAS_LINK_REGISTER &&
	    caa_unlikely(rule_fp_location(rule, cfa) - cursor->sp >= cfa - cursor->sp))
		return false;

	uintptr_t saved_fp = stack_bounds_peek(rule_fp_location(rule, cfa));

	/* Or the compiler would load it only when it is needed, behind a branch. */
	__asm__("" : "+r"(saved_fp));
	cursor->pc = machine_code_address(stack_bounds_peek(rule_return_location(rule, cfa)));
	cursor->sp = cfa;
	cursor->fp = rule_saves_fp(rule) ? saved_fp : cursor->fp;
	return true;
}
