#include "unwind/context.h"

#include "unwind/cfi.h"
#include "unwind/expression.h"

/* Every other step moves up the stack, so a limit on the irregular ones ends every walk. */
#define MAX_IRREGULAR_STEPS 256

static bool evaluate(const struct cfi_row *row, int32_t expression,
		     const struct expression_inputs *inputs, const uintptr_t *cfa,
		     uintptr_t *result)
{
	struct bytes code = cfi_expression(row, expression);

	return expression_evaluate(&code, inputs, cfa, result);
}

static uintptr_t compute_cfa(const struct cfi_row *row, const struct expression_inputs *inputs)
{
	uintptr_t cfa = 0;

	if (row->cfa_is_expression)
		evaluate(row, row->cfa_expression, inputs, NULL, &cfa);
	else if (row->cfa_register < MACHINE_REGISTERS)
		cfa = inputs->registers[row->cfa_register] + row->cfa_offset;
	return cfa;
}

/* Returns the caller's value of a register, or 0 if it cannot be recovered. */
static uintptr_t recover(const struct cfi_row *row, unsigned column,
			 const struct expression_inputs *inputs, uintptr_t cfa)
{
	int32_t operand = row->operand[column];
	uintptr_t address, value = 0;

	switch ((enum cfi_how)row->how[column]) {
	case CFI_UNCHANGED:
		return column == MACHINE_SP ? cfa : inputs->registers[column];
	case CFI_UNDEFINED:
		break;
	case CFI_AT_OFFSET:
		target_read_word(inputs->target, &inputs->readable, cfa + operand, &value);
		break;
	case CFI_IS_OFFSET:
		return cfa + operand;
	case CFI_IN_REGISTER:
		return (uint32_t)operand < MACHINE_REGISTERS ? inputs->registers[operand] : 0;
	case CFI_AT_EXPRESSION:
		if (evaluate(row, operand, inputs, &cfa, &address))
			target_read_word(inputs->target, &inputs->readable, address, &value);
		break;
	case CFI_IS_EXPRESSION:
		evaluate(row, operand, inputs, &cfa, &value);
		break;
	}
	return value;
}

/* A thunk's frame has no size, and its return address is in a table. See patched.h. */
static bool is_thunk(const struct cfi_row *row)
{
	return !row->is_signal_frame && row->how[MACHINE_SP] == CFI_IS_OFFSET &&
	       row->how[row->return_column] == CFI_AT_EXPRESSION;
}

/* This is not inlined, so that its copy of the registers takes no stack while the row is built. */
static __attribute__((noinline)) bool
apply(struct context *context, const struct unwind_target *target, const struct cfi_row *row)
{
	uintptr_t sp = context->registers[MACHINE_SP];
	uintptr_t callee[MACHINE_REGISTERS];
	struct expression_inputs inputs = { target, callee, target->find_stack(target, sp) };

	if (!context->ceiling)
		context->ceiling = inputs.readable.high;
	inputs.readable.high = context->ceiling;
	__builtin_memcpy(callee, context->registers, sizeof(callee));

	uintptr_t cfa = compute_cfa(row, &inputs);
	/* In the middle of longjmp() or setcontext(), the CFA points to the buffer being loaded. */
	bool jumping = context->interrupted && !row->is_signal_frame && !is_thunk(row) &&
		       row->how[MACHINE_SP] != CFI_UNCHANGED;
	/* A call overwrites the link register, so a function may have moved it to another one. */
	bool is_moved_link = row->return_column < MACHINE_RETURN;
	bool may_be_in_register = context->interrupted || is_moved_link;

	if (!cfa || (row->how[row->return_column] == CFI_UNCHANGED &&
		     !(MACHINE_HAS_LINK_REGISTER && may_be_in_register)))
		return false;
	if (is_moved_link && ++context->irregular_steps > MAX_IRREGULAR_STEPS)
		return false;
	if (jumping)
		inputs.readable =
			(struct address_range){ cfa, cfa + sizeof(ucontext_t), .is_foreign = true };
	if (is_thunk(row) && context->was_in_thunk)
		return false;
	context->was_in_thunk = is_thunk(row);
	if (is_thunk(row))
		inputs.readable = (struct address_range){ 0, UINTPTR_MAX, .is_foreign = true };
	for (unsigned column = 0; column < MACHINE_REGISTERS; column++)
		context->registers[column] = recover(row, column, &inputs, cfa);
	context->registers[MACHINE_PC] =
		machine_code_address(context->registers[row->return_column]);

	uintptr_t caller_sp = context->registers[MACHINE_SP];
	uintptr_t lowest_sp = may_be_in_register || is_thunk(row) ? sp : sp + MACHINE_WORD;

	context->interrupted = row->is_signal_frame;
	if (!jumping && !row->is_signal_frame)
		return caller_sp >= lowest_sp && caller_sp <= context->ceiling;
	context->ceiling = target->find_stack(target, caller_sp).high;
	return caller_sp && ++context->irregular_steps <= MAX_IRREGULAR_STEPS;
}

bool context_step(struct context *context, const struct unwind_target *target)
{
	uintptr_t address = context->registers[MACHINE_PC] - !context->interrupted;
	struct cfi_row row;
	bool cacheable;

	return cfi_find_row(target, address, &row, &cacheable) && apply(context, target, &row);
}
