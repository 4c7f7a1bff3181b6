/*
 * Evaluates the DWARF expressions that unwind data uses where a register and an offset will not do:
 * in PLT stubs, signal trampolines, over-aligned frames, those with SVE vectors and
 * hand-written assembly.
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
 * @initial, unless it is NULL, is pushed first. Fails, and leaves @result alone, if the expression
 * is malformed, runs for too long or reads what it may not.
 */
bool expression_evaluate(struct bytes *code, const struct expression_inputs *inputs,
			 const uintptr_t *initial, uintptr_t *result);

/* Tells if @code is just "register @base + @offset", followed by a load if @dereferenced. */
bool expression_is_offset(struct bytes *code, unsigned base, bool dereferenced, int64_t *offset);
