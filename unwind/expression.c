/* This has the operations of DWARF 5, section 2.5.1, that section 6.4.2 allows in unwind data. */
#include "unwind/expression.h"

enum {
	DW_OP_addr = 0x03,
	DW_OP_deref = 0x06,
	DW_OP_const1u = 0x08, /* Unsigned and signed alternate, for 1, 2, 4 and 8 bytes. */
	DW_OP_const8s = 0x0f,
	DW_OP_constu = 0x10,
	DW_OP_consts = 0x11,
	DW_OP_dup = 0x12,
	DW_OP_drop = 0x13,
	DW_OP_over = 0x14,
	DW_OP_pick = 0x15,
	DW_OP_swap = 0x16,
	DW_OP_rot = 0x17,
	DW_OP_abs = 0x19,
	DW_OP_and = 0x1a,
	DW_OP_div = 0x1b,
	DW_OP_minus = 0x1c,
	DW_OP_mod = 0x1d,
	DW_OP_mul = 0x1e,
	DW_OP_neg = 0x1f,
	DW_OP_not = 0x20,
	DW_OP_or = 0x21,
	DW_OP_plus = 0x22,
	DW_OP_plus_uconst = 0x23,
	DW_OP_shl = 0x24,
	DW_OP_shr = 0x25,
	DW_OP_shra = 0x26,
	DW_OP_xor = 0x27,
	DW_OP_bra = 0x28,
	DW_OP_eq = 0x29,
	DW_OP_ge = 0x2a,
	DW_OP_gt = 0x2b,
	DW_OP_le = 0x2c,
	DW_OP_lt = 0x2d,
	DW_OP_ne = 0x2e,
	DW_OP_skip = 0x2f,
	DW_OP_lit0 = 0x30,
	DW_OP_lit31 = 0x4f,
	DW_OP_breg0 = 0x70,
	DW_OP_breg31 = 0x8f,
	DW_OP_bregx = 0x92,
	DW_OP_deref_size = 0x94,
	DW_OP_nop = 0x96,
};

enum {
	MAX_DEPTH = 12,       /* A PLT stub's expression, the deepest in common use, needs 3. */
	MAX_OPERATIONS = 256, /* Branches can go backwards. */
	WORD_BITS = 8 * MACHINE_WORD,
};

/* An error marks @code as failed, which also ends the evaluation. */
struct evaluation {
	struct bytes *code;
	const uint8_t *start;
	const struct expression_inputs *inputs;
	size_t depth;
	uintptr_t stack[MAX_DEPTH];
};

static uintptr_t fail(struct evaluation *state)
{
	bytes_fail(state->code);
	return 0;
}

static void push(struct evaluation *state, uintptr_t value)
{
	if (state->depth < MAX_DEPTH)
		state->stack[state->depth++] = value;
	else
		fail(state);
}

static uintptr_t pop(struct evaluation *state)
{
	return state->depth ? state->stack[--state->depth] : fail(state);
}

static uintptr_t pick(struct evaluation *state, size_t from_top)
{
	return from_top < state->depth ? state->stack[state->depth - 1 - from_top] : fail(state);
}

/* Moves the top entry beneath the @count that follow it. */
static void sink(struct evaluation *state, size_t count)
{
	if (count >= state->depth) {
		fail(state);
		return;
	}
	for (uintptr_t *entry = &state->stack[state->depth - 1]; count--; entry--) {
		uintptr_t upper = entry[0];

		entry[0] = entry[-1];
		entry[-1] = upper;
	}
}

static uintptr_t register_plus_offset(struct evaluation *state, uint64_t number)
{
	uintptr_t value;

	if (number < MACHINE_REGISTERS)
		value = state->inputs->registers[number];
	else if (!machine_other_register(number, &value))
		return fail(state);
	return value + bytes_sleb128(state->code);
}

static uintptr_t load(struct evaluation *state, unsigned size)
{
	uintptr_t word;

	if (!size || size > MACHINE_WORD ||
	    !target_read_word(state->inputs->target, &state->inputs->readable, pop(state), &word))
		return fail(state);
	return word & UINTPTR_MAX >> (WORD_BITS - 8 * size);
}

static uintptr_t constant(struct evaluation *state, unsigned variant)
{
	unsigned size = 1U << (variant / 2);

	if (variant % 2)
		return bytes_signed(state->code, size);
	return bytes_unsigned(state->code, size);
}

static void branch(struct evaluation *state, bool taken)
{
	struct bytes *code = state->code;
	int64_t distance = bytes_signed(code, 2);

	if (!taken || code->failed)
		return;
	if (distance < state->start - code->next || distance > code->end - code->next)
		fail(state);
	else
		code->next += distance;
}

static uintptr_t combine(struct evaluation *state, uint8_t opcode)
{
	uintptr_t right = pop(state);
	uintptr_t left = pop(state);

	switch (opcode) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_div:
		if ((intptr_t)right == -1) /* The processor traps on the most negative number. */
			return -left;
		return right ? (uintptr_t)((intptr_t)left / (intptr_t)right) : fail(state);
	case DW_OP_mod:
		return right ? left % right : fail(state);
	case DW_OP_shl:
		return right < WORD_BITS ? left << right : 0;
	case DW_OP_shr:
		return right < WORD_BITS ? left >> right : 0;
	case DW_OP_shra:
		return (intptr_t)left >> (right < WORD_BITS ? right : WORD_BITS - 1);
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_ge:
		return (intptr_t)left >= (intptr_t)right;
	case DW_OP_gt:
		return (intptr_t)left > (intptr_t)right;
	case DW_OP_le:
		return (intptr_t)left <= (intptr_t)right;
	case DW_OP_lt:
		return (intptr_t)left < (intptr_t)right;
	default:
		return fail(state);
	}
}

/* Runs an operation that pushes one value, and returns that value. */
static uintptr_t compute(struct evaluation *state, uint8_t opcode)
{
	struct bytes *code = state->code;
	uintptr_t value;

	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return opcode - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_const8s:
		return constant(state, opcode - DW_OP_const1u);
	case DW_OP_addr:
		return bytes_unsigned(code, MACHINE_WORD);
	case DW_OP_constu:
		return bytes_uleb128(code);
	case DW_OP_consts:
		return bytes_sleb128(code);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus_offset(state, opcode - DW_OP_breg0);
	case DW_OP_bregx:
		return register_plus_offset(state, bytes_uleb128(code));
	case DW_OP_deref:
		return load(state, MACHINE_WORD);
	case DW_OP_deref_size:
		return load(state, bytes_unsigned(code, 1));
	case DW_OP_dup:
		return pick(state, 0);
	case DW_OP_over:
		return pick(state, 1);
	case DW_OP_pick:
		return pick(state, bytes_unsigned(code, 1));
	case DW_OP_abs:
		value = pop(state);
		return (intptr_t)value < 0 ? -value : value;
	case DW_OP_neg:
		return -pop(state);
	case DW_OP_not:
		return ~pop(state);
	case DW_OP_plus_uconst:
		value = pop(state);
		return value + bytes_uleb128(code);
	default:
		return combine(state, opcode);
	}
}

static void execute(struct evaluation *state, uint8_t opcode)
{
	switch (opcode) {
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(state);
		break;
	case DW_OP_swap:
		sink(state, 1);
		break;
	case DW_OP_rot:
		sink(state, 2);
		break;
	case DW_OP_skip:
		branch(state, true);
		break;
	case DW_OP_bra:
		branch(state, pop(state) != 0);
		break;
	default:
		push(state, compute(state, opcode));
	}
}

bool expression_evaluate(struct bytes *code, const struct expression_inputs *inputs,
			 const uintptr_t *initial, uintptr_t *result)
{
	struct evaluation state = { .code = code, .start = code->next, .inputs = inputs };

	if (initial)
		push(&state, *initial);
	for (unsigned count = 0; bytes_left(code); count++) {
		if (count == MAX_OPERATIONS)
			return false;
		execute(&state, *code->next++);
	}
	if (code->failed || !state.depth)
		return false;
	*result = pop(&state);
	return true;
}

bool expression_is_offset(struct bytes *code, unsigned base, bool dereferenced, int64_t *offset)
{
	if (bytes_unsigned(code, 1) != DW_OP_breg0 + base)
		return false;
	*offset = bytes_sleb128(code);
	if (dereferenced && bytes_unsigned(code, 1) != DW_OP_deref)
		return false;
	return !code->failed && !bytes_left(code);
}
