/* This interprets the instructions of DWARF 5, section 6.4.2, and two each from GNU and Arm. */
#include "unwind/cfi.h"

#include "unwind/fde.h"

enum {
	DW_CFA_nop = 0x00,
	DW_CFA_set_loc = 0x01,
	DW_CFA_advance_loc1 = 0x02,
	DW_CFA_advance_loc2 = 0x03,
	DW_CFA_advance_loc4 = 0x04,
	DW_CFA_offset_extended = 0x05,
	DW_CFA_restore_extended = 0x06,
	DW_CFA_undefined = 0x07,
	DW_CFA_same_value = 0x08,
	DW_CFA_register = 0x09,
	DW_CFA_remember_state = 0x0a,
	DW_CFA_restore_state = 0x0b,
	DW_CFA_def_cfa = 0x0c,
	DW_CFA_def_cfa_register = 0x0d,
	DW_CFA_def_cfa_offset = 0x0e,
	DW_CFA_def_cfa_expression = 0x0f,
	DW_CFA_expression = 0x10,
	DW_CFA_offset_extended_sf = 0x11,
	DW_CFA_def_cfa_sf = 0x12,
	DW_CFA_def_cfa_offset_sf = 0x13,
	DW_CFA_val_offset = 0x14,
	DW_CFA_val_offset_sf = 0x15,
	DW_CFA_val_expression = 0x16,
	DW_CFA_AARCH64_negate_ra_state_with_pc = 0x2c,
	DW_CFA_AARCH64_negate_ra_state = 0x2d,
	DW_CFA_GNU_args_size = 0x2e,
	DW_CFA_GNU_negative_offset_extended = 0x2f,

	/* These three carry an operand in their low six bits. */
	DW_CFA_advance_loc = 0x40,
	DW_CFA_offset = 0x80,
	DW_CFA_restore = 0xc0,
	INLINE_OPERAND_MASK = 0x3f,
};

/* The ways in which an instruction's operand is encoded. */
enum format {
	UNKNOWN_OPCODE,
	NONE,
	UNSIGNED,
	FACTORED, /* These three are multiplied by the data factor. */
	FACTORED_SIGNED,
	FACTORED_NEGATED,
	EXPRESSION, /* It is decoded to its distance from the row's expression_base. */
	ADDRESS,    /* These four move the location. */
	DELTA_1,
	DELTA_2,
	DELTA_4,
};

enum {
	NO_REGISTER = -2,
	OTHER_USE = -1,
};

static const struct {
	uint8_t format;
	int8_t how; /* The cfi_how that it gives the register it names, or one of the above. */
} operands[INLINE_OPERAND_MASK + 1] = {
	[DW_CFA_nop] = { NONE, NO_REGISTER },
	[DW_CFA_set_loc] = { ADDRESS, NO_REGISTER },
	[DW_CFA_advance_loc1] = { DELTA_1, NO_REGISTER },
	[DW_CFA_advance_loc2] = { DELTA_2, NO_REGISTER },
	[DW_CFA_advance_loc4] = { DELTA_4, NO_REGISTER },
	[DW_CFA_offset_extended] = { FACTORED, CFI_AT_OFFSET },
	[DW_CFA_restore_extended] = { NONE, OTHER_USE },
	[DW_CFA_undefined] = { NONE, CFI_UNDEFINED },
	[DW_CFA_same_value] = { NONE, CFI_UNCHANGED },
	[DW_CFA_register] = { UNSIGNED, CFI_IN_REGISTER },
	[DW_CFA_remember_state] = { NONE, NO_REGISTER },
	[DW_CFA_restore_state] = { NONE, NO_REGISTER },
	[DW_CFA_def_cfa] = { UNSIGNED, OTHER_USE },
	[DW_CFA_def_cfa_register] = { NONE, OTHER_USE },
	[DW_CFA_def_cfa_offset] = { UNSIGNED, NO_REGISTER },
	[DW_CFA_def_cfa_expression] = { EXPRESSION, NO_REGISTER },
	[DW_CFA_expression] = { EXPRESSION, CFI_AT_EXPRESSION },
	[DW_CFA_offset_extended_sf] = { FACTORED_SIGNED, CFI_AT_OFFSET },
	[DW_CFA_def_cfa_sf] = { FACTORED_SIGNED, OTHER_USE },
	[DW_CFA_def_cfa_offset_sf] = { FACTORED_SIGNED, NO_REGISTER },
	[DW_CFA_val_offset] = { FACTORED, CFI_IS_OFFSET },
	[DW_CFA_val_offset_sf] = { FACTORED_SIGNED, CFI_IS_OFFSET },
	[DW_CFA_val_expression] = { EXPRESSION, CFI_IS_EXPRESSION },
#ifdef __aarch64__
	/* These say whether the return address is signed. It is stripped in any case. */
	[DW_CFA_AARCH64_negate_ra_state_with_pc] = { NONE, NO_REGISTER },
	[DW_CFA_AARCH64_negate_ra_state] = { NONE, NO_REGISTER },
#endif
	[DW_CFA_GNU_args_size] = { UNSIGNED, NO_REGISTER },
	[DW_CFA_GNU_negative_offset_extended] = { FACTORED_NEGATED, CFI_AT_OFFSET },
};

struct instruction {
	uint8_t opcode;
	uint8_t column; /* MACHINE_REGISTERS stands for any register that is not tracked. */
	int32_t operand;
};

struct program {
	struct fde fde;
	struct bytes *code;
	uintptr_t location;
	uintptr_t address; /* The one whose row is wanted. */
	/* The row as the CIE's instructions left it, for DW_CFA_restore. */
	int32_t initial_operand[MACHINE_REGISTERS];
	uint8_t initial_how[MACHINE_REGISTERS];
};

static uint64_t read_operand(struct program *program, enum format format)
{
	const struct fde *fde = &program->fde;
	struct bytes *code = program->code;
	uint64_t distance = code->next - fde->instructions.end;

	switch (format) {
	case UNKNOWN_OPCODE:
		bytes_fail(code);
		break;
	case NONE:
		break;
	case UNSIGNED:
		return bytes_uleb128(code);
	case FACTORED:
		return bytes_uleb128(code) * fde->data_factor;
	case FACTORED_SIGNED:
		return (uint64_t)bytes_sleb128(code) * fde->data_factor;
	case FACTORED_NEGATED:
		return -bytes_uleb128(code) * fde->data_factor;
	case EXPRESSION:
		bytes_skip(code, bytes_uleb128(code));
		return distance;
	case ADDRESS:
		program->location = fde_read_address(code, fde->address_encoding, fde->to_target);
		break;
	case DELTA_1:
	case DELTA_2:
	case DELTA_4:
		program->location +=
			bytes_unsigned(code, 1U << (format - DELTA_1)) * fde->code_factor;
		break;
	}
	return 0;
}

/* This may move the location. Returns false on an error, and once the wanted row is complete. */
static bool decode(struct program *program, struct instruction *instruction)
{
	struct bytes *code = program->code;

	if (!bytes_left(code) || program->location > program->address)
		return false;

	uint8_t opcode = *code->next++;
	uint64_t column = opcode & INLINE_OPERAND_MASK;
	uint64_t operand = 0;

	switch (opcode & ~INLINE_OPERAND_MASK) {
	case DW_CFA_advance_loc:
		program->location += column * program->fde.code_factor;
		opcode = DW_CFA_nop;
		break;
	case DW_CFA_offset:
		operand = read_operand(program, FACTORED);
		opcode = DW_CFA_offset_extended;
		break;
	case DW_CFA_restore:
		opcode = DW_CFA_restore_extended;
		break;
	default:
		if (operands[opcode].how != NO_REGISTER)
			column = bytes_uleb128(code);
		operand = read_operand(program, operands[opcode].format);
	}
	if ((int64_t)operand != (int32_t)operand)
		bytes_fail(code);
	instruction->opcode = opcode;
	instruction->column = column < MACHINE_REGISTERS ? column : MACHINE_REGISTERS;
	instruction->operand = (int32_t)operand;
	return !code->failed;
}

/*
 * DW_CFA_restore_state undoes everything since its DW_CFA_remember_state, so the instructions
 * between the two can be skipped. If the wanted row ends between them, nothing has to be
 * remembered. Looking ahead in this way needs no stack of rows, however deeply the pairs are
 * nested.
 */
static void skip_to_restore_state(struct program *program)
{
	const uint8_t *next = program->code->next;
	uintptr_t location = program->location;
	struct instruction instruction;
	size_t depth = 1;

	while (decode(program, &instruction)) {
		if (instruction.opcode == DW_CFA_remember_state)
			depth++;
		else if (instruction.opcode == DW_CFA_restore_state && --depth == 0)
			return;
	}
	program->code->next = next;
	program->location = location;
}

static void execute(struct program *program, const struct instruction *instruction,
		    struct cfi_row *row)
{
	uint8_t column = instruction->column;

	switch (instruction->opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		row->cfa_offset = instruction->operand;
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_register:
		row->cfa_register = column;
		row->cfa_is_expression = false;
		break;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		row->cfa_offset = instruction->operand;
		break;
	case DW_CFA_def_cfa_expression:
		row->cfa_expression = instruction->operand;
		row->cfa_is_expression = true;
		break;
	case DW_CFA_restore_extended:
		if (column < MACHINE_REGISTERS) {
			row->how[column] = program->initial_how[column];
			row->operand[column] = program->initial_operand[column];
		}
		break;
	case DW_CFA_remember_state:
		skip_to_restore_state(program);
		break;
	case DW_CFA_restore_state: /* Every one that has a remember_state was skipped. */
		bytes_fail(program->code);
		break;
	default:
		if (operands[instruction->opcode].how >= 0 && column < MACHINE_REGISTERS) {
			row->how[column] = operands[instruction->opcode].how;
			row->operand[column] = instruction->operand;
		}
	}
}

static bool run(struct program *program, struct bytes *code, struct cfi_row *row)
{
	struct instruction instruction;

	for (size_t column = 0; column < MACHINE_REGISTERS; column++) {
		program->initial_how[column] = row->how[column];
		program->initial_operand[column] = row->operand[column];
	}
	program->code = code;
	while (decode(program, &instruction))
		execute(program, &instruction, row);
	return !code->failed;
}

#ifdef __aarch64__
static bool describe_trampoline(const struct unwind_target *target, uintptr_t address,
				struct cfi_row *row)
{
	if (!target->is_trampoline(target, address))
		return false;
	*row = (struct cfi_row){ .cfa_register = MACHINE_SP,
				 .return_column = MACHINE_PC,
				 .is_signal_frame = true };
	for (size_t column = 0; column < MACHINE_REGISTERS; column++) {
		row->how[column] = CFI_AT_OFFSET;
		row->operand[column] = MACHINE_SIGNAL_SLOT(column);
	}
	return true;
}
#endif

bool cfi_find_row(const struct unwind_target *target, uintptr_t address, struct cfi_row *row,
		  bool *cacheable)
{
	struct program program;

#ifdef __aarch64__
	*cacheable = true;
	if (describe_trampoline(target, address, row))
		return true;
#endif
	if (!fde_find(target, address, &program.fde, cacheable))
		return false;
	program.location = program.fde.start;
	program.address = address;
	*row = (struct cfi_row){
		.expression_base = program.fde.instructions.end,
		.cfa_register = MACHINE_REGISTERS,
		.return_column = program.fde.return_column,
		.is_signal_frame = program.fde.is_signal_frame,
	};
	return run(&program, &program.fde.initial_instructions, row) &&
	       run(&program, &program.fde.instructions, row);
}

struct bytes cfi_expression(const struct cfi_row *row, int32_t operand)
{
	/* decode() has checked the size, and neither the CIE nor the FDE extends past the base. */
	struct bytes block = { .next = row->expression_base + operand,
			       .end = row->expression_base };
	uint64_t size = bytes_uleb128(&block);

	return bytes_at(block.next, size);
}
