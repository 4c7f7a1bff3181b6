#include "analysis/findings/spin-loop.h"

#include <elf.h>
#include <glib.h>
#include <string.h>

#define LOOP_LENGTH_MAX 12

/* A set of values has a bit for each register, one for the flags, and the rest for memory. */
#define VALUES 64
#define FLAGS (UINT64_C(1) << 32)
#define FIRST_MEMORY 33

/* What one instruction does. */
typedef struct {
	enum {
		OPERATION_OTHER, /* It is taken to be work. */
		OPERATION_PAUSE,
		OPERATION_COPY, /* It copies a value, adds 1 to it, or does nothing. */
		OPERATION_TEST, /* It compares or masks. */
		OPERATION_BRANCH,
	} kind;
	uint64_t reads;
	uint64_t writes;
	uint64_t address; /* The registers in the address of its operand in memory. */
	bool uses_memory;
} Operation;

static uint64_t bit(unsigned number)
{
	return UINT64_C(1) << number;
}

/* Two operands may share a bit, which at worst makes a loop look as if it computed. */
static uint64_t memory_bit(uint64_t key)
{
	return bit(FIRST_MEMORY + key % (VALUES - FIRST_MEMORY));
}

/* Returns the operand that the ModRM byte at @bytes names besides its register. */
static uint64_t x86_operand(const uint8_t *bytes, unsigned rex, const Instruction *instruction,
			    Operation *operation)
{
	unsigned mode = bytes[0] >> 6;
	bool has_index = (bytes[0] & 7) == 4 && mode != 3;
	unsigned base = (bytes[has_index] & 7) | (rex & 1) << 3;

	if (mode == 3)
		return bit(base);
	operation->uses_memory = true;
	if (instruction->operand)
		return memory_bit(instruction->operand);
	operation->address = bit(base);
	if (has_index)
		operation->address |= bit((bytes[1] >> 3 & 7) | (rex & 2) << 2);
	return memory_bit(base * 7 + (mode ? bytes[1 + has_index] : 0));
}

static Operation with(Operation operation, unsigned kind, uint64_t reads, uint64_t writes)
{
	operation.kind = kind;
	operation.reads = reads;
	operation.writes = writes;
	return operation;
}

/* @opcode is 0x0f00 and more if it has two bytes. @bytes start at the ModRM byte. */
static Operation x86_describe_modrm(unsigned opcode, const uint8_t *bytes, unsigned rex,
				    const Instruction *instruction, uint8_t last_byte)
{
	Operation base = { 0 };
	unsigned extension = bytes[0] >> 3 & 7;
	uint64_t reg = bit(extension | (rex & 4) << 1);
	uint64_t operand = x86_operand(bytes, rex, instruction, &base);
	bool has_value = opcode == 0x80 || opcode == 0x81 || opcode == 0x83;

	switch (opcode) {
	case 0x63: /* mov, movsx and movzx to a register */
	case 0x8a ... 0x8b:
	case 0x0fb6 ... 0x0fb7:
	case 0x0fbe ... 0x0fbf:
		return with(base, OPERATION_COPY, operand, reg);
	case 0x88 ... 0x89: /* mov from a register */
		return with(base, OPERATION_COPY, reg, operand);
	case 0x86 ... 0x87: /* xchg, which reads what another thread stored */
		return with(base, base.uses_memory ? OPERATION_COPY : OPERATION_OTHER, 0, reg);
	case 0x38 ... 0x3b: /* cmp and test */
	case 0x84 ... 0x85:
		return with(base, OPERATION_TEST, reg | operand, FLAGS);
	case 0x0f90 ... 0x0f9f: /* setcc */
		return with(base, OPERATION_TEST, FLAGS, operand);
	case 0x0f1f: /* nop */
		return (Operation){ .kind = OPERATION_COPY };
	default:
		break;
	}
	/* These are cmp and test, then and and xor, then add and inc. */
	if ((has_value && extension == 7) || ((opcode | 1) == 0xf7 && extension == 0))
		return with(base, OPERATION_TEST, operand, FLAGS);
	if (has_value && (extension == 4 || extension == 6))
		return with(base, OPERATION_TEST, operand, operand | FLAGS);
	if (extension == 0 && ((opcode == 0x83 && last_byte == 1) || opcode == 0xff))
		return with(base, OPERATION_COPY, operand, operand | FLAGS);
	return base;
}

static Operation x86_describe(const uint8_t *code, const Instruction *instruction)
{
	uint8_t padded[32] = { 0 };
	const uint8_t *bytes = memcpy(padded, code, instruction->size);

	if (instruction->flow != FLOW_NEXT)
		return (Operation){ OPERATION_BRANCH,
				    .reads = instruction->flow == FLOW_BRANCH ? FLAGS : 0 };
	if (bytes[0] == 0xf3 && bytes[1] == 0x90)
		return (Operation){ .kind = OPERATION_PAUSE };
	while (*bytes == 0x66 || *bytes == 0x2e)
		bytes++;

	unsigned rex = *bytes >> 4 == 4 ? *bytes++ : 0;
	unsigned opcode = *bytes++;

	if (opcode == 0x0f)
		opcode = 0x0f00 | *bytes++;
	if (opcode == 0x90) /* nop */
		return (Operation){ .kind = OPERATION_COPY };
	if (opcode >> 3 == 0xb8 >> 3) /* mov of a constant */
		return (Operation){ OPERATION_COPY, .writes = bit((opcode & 7) | (rex & 1) << 3) };
	if ((opcode | 1) == 0x3d || (opcode | 1) == 0xa9) /* cmp and test of rax */
		return (Operation){ OPERATION_TEST, .reads = bit(0), .writes = FLAGS };
	return x86_describe_modrm(opcode, bytes, rex, instruction, code[instruction->size - 1]);
}

static Operation a64_describe(const uint8_t *code, const Instruction *instruction)
{
	uint32_t word = code[0] | code[1] << 8 | code[2] << 16 | (uint32_t)code[3] << 24;
	uint64_t target = bit(word & 31);
	uint64_t source = bit(word >> 5 & 31);
	Operation access = { .address = source, .uses_memory = true };
	uint64_t memory = memory_bit(word >> 5 & 0x1ffff);

	if (instruction->flow != FLOW_NEXT)
		return (Operation){ OPERATION_BRANCH, .reads = instruction->flow == FLOW_JUMP ? 0
							       : word >> 24 == 0x54 ? FLAGS
										    : target };
	if (word == 0xd503203f || word == 0xd503205f || word == 0xd5033fdf) /* yield, wfe, isb */
		return (Operation){ .kind = OPERATION_PAUSE };
	if (word == 0xd503201f) /* nop */
		return (Operation){ .kind = OPERATION_COPY };
	if ((word & 0x3fc00000) == 0x39400000 || (word & 0x3ffffc00) == 0x08dffc00) /* ldr, ldar */
		return with(access, OPERATION_COPY, memory, target);
	if ((word & 0x3fc00000) == 0x39000000) /* str */
		return with(access, OPERATION_COPY, target, memory);
	if ((word & 0x7ffffc00) == 0x11000400) /* add 1 */
		return (Operation){ OPERATION_COPY, .reads = source, .writes = target };
	if ((word & 0x7f80001f) == 0x7100001f || (word & 0x7f80001f) == 0x7200001f) /* cmp, tst */
		return (Operation){ OPERATION_TEST, .reads = source, .writes = FLAGS };
	if ((word & 0x7f20001f) == 0x6b00001f) /* cmp of two registers */
		return (Operation){ OPERATION_TEST, .reads = source | bit(word >> 16 & 31),
				    .writes = FLAGS };
	if ((word & 0x7f800000) == 0x12000000) /* and */
		return (Operation){ OPERATION_TEST, .reads = source, .writes = target };
	return (Operation){ .kind = OPERATION_OTHER };
}

/*
 * Follows the loop for enough turns that each value is either the same in every turn, or comes
 * from its own earlier self. Only copies may use the second kind.
 */
static bool only_waits(const Operation *loop, unsigned length)
{
	uint64_t changing = 0;
	bool reads_memory = false;

	for (unsigned i = 0; i < length; i++) {
		if (loop[i].kind == OPERATION_OTHER)
			return false;
		changing |= loop[i].writes;
		reads_memory |= loop[i].uses_memory;
	}
	for (unsigned turn = 0; turn <= length; turn++) {
		for (unsigned i = 0; i < length; i++) {
			const Operation *operation = &loop[i];
			uint64_t compared =
				operation->kind == OPERATION_COPY ? 0 : operation->reads;

			if (turn == length && changing & (compared | operation->address))
				return false;
			if (changing & (operation->reads | operation->address))
				changing |= operation->writes;
			else
				changing &= ~operation->writes;
		}
	}
	return reads_memory;
}

static bool is_spin(const Operation *loop, unsigned length)
{
	for (unsigned i = 0; i < length; i++) {
		if (loop[i].kind == OPERATION_PAUSE)
			return true;
	}
	return only_waits(loop, length);
}

/* Tries each way from @address back to @start. @loop has the @length instructions so far. */
static bool follow(const CodeSection *section, uint64_t start, uint64_t address, Operation *loop,
		   unsigned length)
{
	if (length && address == start)
		return is_spin(loop, length);

	Instruction instruction = instruction_at(section, address);
	Flow flow = instruction.flow;

	if (length == LOOP_LENGTH_MAX ||
	    (flow != FLOW_NEXT && flow != FLOW_BRANCH && flow != FLOW_JUMP))
		return false;

	const uint8_t *code = section->bytes + (address - section->address);

	loop[length++] = section->machine == EM_X86_64 ? x86_describe(code, &instruction)
						       : a64_describe(code, &instruction);
	if (flow != FLOW_NEXT && follow(section, start, instruction.target, loop, length))
		return true;
	return flow != FLOW_JUMP &&
	       follow(section, start, address + instruction.size, loop, length);
}

bool spin_loop_has(const CodeSection *section, uint64_t address)
{
	Operation loop[LOOP_LENGTH_MAX];

	return follow(section, address, address, loop, 0);
}
