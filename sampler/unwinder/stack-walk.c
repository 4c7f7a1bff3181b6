#include "sampler/unwinder/stack-walk.h"

#include "sampler/unwinder/frame-search.h"
#include "unwind/context.h"
#include "unwind/frame-pointer.h"

/* weft's own frames are left out, so a walk may take more steps than it keeps frames. */
#define STEPS_MAX (2 * STACK_DEPTH_MAX)

/* DWARF's numbers for the registers that hold a system call's arguments. vfork() needs one. */
#ifdef __x86_64__
static const uint8_t argument_registers[SYSTEM_CALL_ARGUMENTS] = { 5, 4, 1, 10, 8, 9 };
#else
static const uint8_t argument_registers[SYSTEM_CALL_ARGUMENTS] = { 0, 1, 2, 3, 4, 5 };
#endif

enum step {
	STEP_CALLER,
	STEP_OUTERMOST,
	STEP_LOST,
};

struct walk {
	struct remote_target *remote;
	struct context context;
	uintptr_t checked_until; /* See frame_pointer_step(). */
	bool is_first;
	bool lacks_sp; /* Only the frame records can be followed from here on. */
};

static uint64_t address_of(const struct walk *walk)
{
	return walk->context.registers[MACHINE_PC] - !walk->context.interrupted;
}

static enum step move(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
	walk->context = (struct context){
		.registers = { [MACHINE_PC] = pc, [MACHINE_SP] = sp, [MACHINE_FP] = fp },
		.irregular_steps = walk->context.irregular_steps,
	};
	return STEP_CALLER;
}

/*
 * Go and generated code have no .eh_frame, and glibc has none for the few instructions around
 * clone's system call.
 */
static enum step step_by_record(struct walk *walk)
{
	const uintptr_t *registers = walk->context.registers;
	struct frame_position frame = { address_of(walk) + 1, registers[MACHINE_SP],
					registers[MACHINE_FP] };
	/* The first frame is inside a system call's instruction, and not at the start of one. */
	bool is_interrupted = walk->context.interrupted && !walk->is_first;
	uint64_t top;

	if (walk->is_first && !MACHINE_HAS_LINK_REGISTER &&
	    remote_target_read(walk->remote, frame.sp, &top, sizeof top) &&
	    frame_search_follows_call(walk->remote, top))
		return move(walk, top, frame.sp + MACHINE_WORD, frame.fp);
	if (!frame.fp && !walk->lacks_sp && remote_target_module(walk->remote, address_of(walk)))
		frame.fp = frame_search_by_chain(walk->remote, frame.sp);
	if (!frame_pointer_step(&walk->remote->target, &frame, is_interrupted,
				&walk->checked_until))
		return STEP_LOST;
	walk->lacks_sp = MACHINE_HAS_LINK_REGISTER;
	/* A frame pointer of 0 would stand for an unknown one, and start another search. */
	return move(walk, frame.pc, frame.sp, frame.fp ? frame.fp : MACHINE_WORD);
}

static bool needs_frame_pointer(const struct cfi_row *row)
{
	/* gcc describes a frame that it has aligned by expressions on the frame pointer. */
	if (row->cfa_is_expression)
		return !row->is_signal_frame && row->how[MACHINE_FP] == CFI_AT_EXPRESSION;
	return row->cfa_register == MACHINE_FP;
}

static enum step step(struct walk *walk)
{
	uintptr_t *registers = walk->context.registers;
	uint64_t address = address_of(walk);
	const struct code_module *module = remote_target_module(walk->remote, address);
	struct cfi_row row;
	bool cacheable;

	if (!cfi_find_row(&walk->remote->target, address, &row, &cacheable)) {
		/* Otherwise, glibc lacks unwind data only at the start of a stack. */
		if (module && module->role == CODE_GLIBC && !walk->is_first)
			return STEP_OUTERMOST;
		return step_by_record(walk);
	}
	if (row.how[row.return_column] == CFI_UNDEFINED)
		return STEP_OUTERMOST;
	/* The kernel does not show the link register, so a leaf's caller is skipped. */
	if (walk->lacks_sp || (MACHINE_HAS_LINK_REGISTER && walk->is_first &&
			       row.how[row.return_column] == CFI_UNCHANGED))
		return step_by_record(walk);
	if (needs_frame_pointer(&row) && !registers[MACHINE_FP])
		registers[MACHINE_FP] = frame_search_by_function(walk->remote, address,
								 registers[MACHINE_SP], &row);
	if (!context_step(&walk->context, &walk->remote->target))
		return STEP_LOST;
	/* Some coroutines mark their first frame with a return address of 0. */
	return registers[MACHINE_PC] ? STEP_CALLER : STEP_OUTERMOST;
}

/* Keeps the frames from the one at @first on, or all if that is 0. */
static void walk_from(struct walk *walk, uint64_t first, struct walked_stack *stack)
{
	enum step result = STEP_CALLER;

	stack->depth = 0;
	for (size_t i = 0; i < STEPS_MAX && result == STEP_CALLER && stack->depth < STACK_DEPTH_MAX;
	     i++) {
		uint64_t address = address_of(walk);
		const struct code_module *module = remote_target_module(walk->remote, address);

		if (address == first)
			first = 0;
		if (!first && !(module && module->role == CODE_WEFT))
			stack->frames[stack->depth++] = address;
		result = step(walk);
		walk->is_first = false;
	}
	stack->is_truncated = result != STEP_OUTERMOST;
}

void stack_walk(struct remote_target *remote, const struct walk_start *start,
		struct walked_stack *stack)
{
	const struct blocked_position *position = &start->position;
	bool is_in_call = position->number >= 0;
	struct walk walk = { .remote = remote, .is_first = true };

	/* In a system call, the program counter is past the instruction that made the call. */
	move(&walk, position->pc - is_in_call, position->sp, start->frame_pointer);
	walk.context.interrupted = true;
	for (size_t i = 0; is_in_call && i < SYSTEM_CALL_ARGUMENTS; i++)
		walk.context.registers[argument_registers[i]] = position->arguments[i];

	/* The frames inside a wrapped call are walked too, as they may have saved registers. */
	walk_from(&walk, start->caller ? start->caller - 1 : 0, stack);
	if (start->caller && (!stack->depth || walk.lacks_sp)) {
		walk = (struct walk){ .remote = remote };
		move(&walk, start->caller, start->cfa, 0);
		walk_from(&walk, 0, stack);
	}
}
