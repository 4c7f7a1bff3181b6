/*
 * Evaluates DWARF expressions. Unwind data uses them where a register plus an offset is not enough:
 * in PLT stubs, signal trampolines, over-aligned frames, frames with SVE vectors and hand-written
 * assembly. The length of an SVE vector is always the calling thread's, whatever the target.
 */
#pragma once

#include "unwind/bytes.h"
#include "unwind/target.h"

struct expression_inputs {
	const struct unwind_target *target;
	const uintptr_t *registers; /* MACHINE_REGISTERS of them. */
	struct address_range readable;
};

/*
 * Pushes *@initial first, unless @initial is NULL. Returns false, and leaves @result alone, if the
 * expression is malformed, runs for too long or reads outside the readable range.
 */
bool expression_evaluate(struct bytes *code, const struct expression_inputs *inputs,
			 const uintptr_t *initial, uintptr_t *result);

/* Whether @code is exactly "register @base + *@offset", followed by a load if @dereferenced. */
bool expression_is_offset(struct bytes *code, unsigned base, bool dereferenced, int64_t *offset);
