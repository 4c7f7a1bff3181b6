/*
 * A cursor is a position in a walk of the calling thread's stack. It has only the three registers
 * that compact rules track. cursor_step() is the body of the unwinder's hot loop.
 */
#pragma once

#include <urcu/compiler.h>

#include "unwind/patched.h"
#include "unwind/rule.h"
#include "unwind/stack-bounds.h"

/* Without optimization, each inlined copy would add its own variables to the stack frame. */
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
 * __builtin_frame_address() makes the compiler give the function a frame record, whatever the
 * flags. On a machine with a link register, the record may lie anywhere in the frame.
 */
#define OWN_FRAME_RECORD() ((uintptr_t)__builtin_frame_address(0))
#define OWN_ORIGIN()                                                                   \
	((struct origin){ OWN_FRAME_RECORD(),                                          \
			  MACHINE_HAS_LINK_REGISTER ? (uintptr_t)__builtin_dwarf_cfa() \
						    : OWN_FRAME_RECORD() + MACHINE_FRAME_RECORD })

static ALWAYS_INLINE uintptr_t cursor_load_pc(uintptr_t location)
{
	return patched_return_address(machine_code_address(stack_bounds_peek(location)));
}

/* Returns the position of the caller of the function that @origin describes. */
static ALWAYS_INLINE struct cursor cursor_from_origin(struct origin origin)
{
	return (struct cursor){
		.pc = cursor_load_pc(origin.record + MACHINE_WORD),
		.sp = origin.cfa,
		.fp = stack_bounds_peek(origin.record),
	};
}

static ALWAYS_INLINE uintptr_t cursor_cfa(const struct cursor *cursor, uint32_t rule)
{
	return (rule_is_from_fp(rule) ? cursor->fp : cursor->sp) + rule_offset_bytes(rule);
}

/*
 * Applies a plain rule. Returns false, and leaves the cursor alone, if the frame would be out of
 * bounds. The kinds of frame alternate unpredictably, so this uses conditional moves and not
 * branches.
 */
static ALWAYS_INLINE bool cursor_step(struct cursor *cursor, uint32_t rule, uintptr_t ceiling)
{
	uintptr_t cfa = cursor_cfa(cursor, rule);

	if (caa_unlikely(cfa <= cursor->sp || cfa > ceiling))
		return false;
	/* Here the saved registers can be far from the CFA, so check their address too. */
	if (MACHINE_HAS_LINK_REGISTER &&
	    caa_unlikely(rule_fp_location(rule, cfa) - cursor->sp >= cfa - cursor->sp))
		return false;

	uintptr_t saved_fp = stack_bounds_peek(rule_fp_location(rule, cfa));

	/* This keeps the compiler from putting the load behind a branch. */
	__asm__("" : "+r"(saved_fp));
	cursor->pc = cursor_load_pc(rule_return_location(rule, cfa));
	cursor->sp = cfa;
	cursor->fp = rule_saves_fp(rule) ? saved_fp : cursor->fp;
	return true;
}
