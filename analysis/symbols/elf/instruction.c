#include "analysis/symbols/elf/instruction.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#define X86_SIZE_MAX 15

/*
 * These tables have a letter for each opcode of x86-64, which says what follows the opcode:
 *
 *   .  nothing         m  a ModRM byte         p  it is a prefix
 *   b  one byte        B  ModRM and one byte   t  ModRM, and for "test" a value
 *   w  two bytes       Z  ModRM and z          x  more bytes of the opcode
 *   e  three bytes     z  two or four bytes    ?  it does not exist
 *   d  four bytes      v  two, four or eight
 *   q  eight bytes
 */
/* clang-format off */
static const char x86_one_byte[] =
	"mmmmbz??mmmmbz?x" "mmmmbz??mmmmbz??" "mmmmbzp?mmmmbzp?" "mmmmbzp?mmmmbzp?"
	"pppppppppppppppp" "................" "??xmppppzZbB...." "bbbbbbbbbbbbbbbb"
	"BZ?Bmmmmmmmmmmmm" "..........?....." "qqqq....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.xxBZe.w..b?." "mmmm???.mmmmmmmm" "bbbbbbbbdd?b...." "p.pp..tt......mm";
static const char x86_after_0f[] =
	"mmmm?.....?.?m.B" "mmmmmmmmmmmmmmmm" "mmmm????mmmmmmmm" "......?.x?x?????"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
	"dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBm??...mBmmm" "mmmmmmmmmmBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

struct x86 {
	/* Padded with zeroes, so reads need no bounds check. */
	uint8_t bytes[2 * X86_SIZE_MAX + 2];
	unsigned at;
	unsigned operand_size;
	unsigned map; /* 0 for an opcode of one byte, 1 after 0f, 2 after 0f 38, 3 after 0f 3a. */
	uint8_t opcode;
	uint8_t extension; /* The middle bits of the ModRM byte. */
	bool is_relative;  /* The operand lies at @displacement from the instruction's end. */
	int64_t displacement;
};

static int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static uint64_t little_endian(const uint8_t *bytes, unsigned size)
{
	uint64_t value = 0;

	while (size-- > 0)
		value = value << 8 | bytes[size];
	return value;
}

static int64_t x86_take(struct x86 *x86, unsigned size)
{
	x86->at += size;
	return size ? sign_extend(little_endian(&x86->bytes[x86->at - size], size), size * 8) : 0;
}

/* Reads the prefixes and the opcode, and returns the opcode's letter from the tables. */
static char x86_take_opcode(struct x86 *x86)
{
	uint8_t first;

	x86->operand_size = 4;
	while (x86_one_byte[first = x86_take(x86, 1)] == 'p' && x86->at < X86_SIZE_MAX) {
		if (first == 0x66 && x86->operand_size == 4)
			x86->operand_size = 2;
		else if ((first & 0xf8) == 0x48)
			x86->operand_size = 8;
	}
	x86->opcode = first;
	if (x86_one_byte[first] != 'x')
		return x86_one_byte[first];

	uint8_t second = x86->bytes[x86->at];

	if (first == 0x0f) {
		x86->map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
		x86->at += x86->map > 1;
	} else {
		/* This is a VEX prefix of two or three bytes, or an EVEX prefix. */
		x86->map = first == 0xc5 ? 1 : second & 7;
		x86->at += first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3;
	}
	x86->opcode = x86_take(x86, 1);
	if (x86->map == 1)
		return x86_after_0f[x86->opcode];
	return x86->map == 0 ? '?' : x86->map == 3 ? 'B' : 'm';
}

static void x86_take_modrm(struct x86 *x86)
{
	uint8_t modrm = x86_take(x86, 1);
	unsigned mode = modrm >> 6;
	unsigned base = modrm & 7;

	x86->extension = modrm >> 3 & 7;
	x86->is_relative = mode == 0 && base == 5;
	if (mode == 3)
		return;
	if (base == 4)
		base = x86_take(x86, 1) & 7;
	x86->displacement = x86_take(x86, mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static unsigned x86_value_size(const struct x86 *x86, char letter)
{
	if (letter == 't' && x86->extension < 2)
		letter = x86->opcode == 0xf6 ? 'b' : 'z';
	switch (letter) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'q':
		return 8;
	case 'z':
	case 'Z':
		return x86->operand_size == 2 ? 2 : 4;
	case 'v':
		return x86->operand_size;
	default:
		return 0;
	}
}

static Flow x86_flow(const struct x86 *x86)
{
	uint8_t opcode = x86->opcode;

	if (x86->map == 1 && opcode == 0x0b)
		return FLOW_TRAP;
	if (x86->map)
		return x86->map == 1 && opcode >> 4 == 8 ? FLOW_BRANCH : FLOW_NEXT;
	if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
		return FLOW_BRANCH;
	if (opcode == 0xe8 || (opcode == 0xff && x86->extension == 2))
		return FLOW_CALL;
	if (opcode == 0xe9 || opcode == 0xeb || (opcode == 0xff && x86->extension == 4))
		return FLOW_JUMP;
	if (opcode == 0xc2 || opcode == 0xc3)
		return FLOW_RETURN;
	return opcode == 0xcc || opcode == 0xf4 ? FLOW_TRAP : FLOW_NEXT;
}

static Instruction x86_decode(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct x86 x86 = { 0 };

	size = size < X86_SIZE_MAX ? size : X86_SIZE_MAX;
	memcpy(x86.bytes, bytes, size);

	char letter = x86_take_opcode(&x86);
	bool has_modrm = strchr("mBZt", letter);

	if (has_modrm)
		x86_take_modrm(&x86);
	if (strchr("?px", letter) || x86.at > size)
		return (Instruction){ 0 };

	int64_t value = x86_take(&x86, x86_value_size(&x86, letter));
	Instruction instruction = { .flow = x86_flow(&x86), .size = x86.at };

	if (x86.is_relative)
		instruction.operand = address + x86.at + x86.displacement;
	if (!has_modrm && instruction.flow >= FLOW_BRANCH && instruction.flow <= FLOW_CALL)
		instruction.target = address + x86.at + value;
	return x86.at <= size ? instruction : (Instruction){ 0 };
}

/* Returns the address that the ldr at @offset reads, or 0 if no adrp before it gives the page. */
static uint64_t a64_operand(const CodeSection *section, size_t offset, uint32_t load)
{
	for (int i = 0; i < A64_LOOK_BACK && offset >= A64_SIZE; i++) {
		offset -= A64_SIZE;

		uint32_t word = little_endian(section->bytes + offset, A64_SIZE);
		uint64_t page = (section->address + offset) / 4096 +
				sign_extend((word >> 5) << 2 | (word >> 29 & 3), 21);

		if ((word & 0x9f000000) == 0x90000000 && word % 32 == (load >> 5) % 32)
			return page * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
	}
	return 0;
}

static Instruction a64_decode(const CodeSection *section, size_t offset)
{
	static const struct {
		uint32_t mask;
		uint32_t value;
		Flow flow;
		unsigned shift; /* The position and the width of the distance field. */
		unsigned bits;
	} forms[] = {
		{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 },   /* b */
		{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 26 },   /* bl */
		{ 0xff000000, 0x54000000, FLOW_BRANCH, 5, 19 }, /* b.cond */
		{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19 }, /* cbz, cbnz */
		{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14 }, /* tbz, tbnz */
		{ 0xfeff0000, 0xd61f0000, FLOW_JUMP, 0, 0 },    /* br */
		{ 0xfeff0000, 0xd63f0000, FLOW_CALL, 0, 0 },    /* blr */
		{ 0xffff0000, 0xd65f0000, FLOW_RETURN, 0, 0 },  /* ret */
		{ 0xffe0001f, 0xd4200000, FLOW_TRAP, 0, 0 },    /* brk */
		{ 0xffff0000, 0x00000000, FLOW_TRAP, 0, 0 },    /* udf */
	};
	uint32_t word = little_endian(section->bytes + offset, A64_SIZE);
	Instruction instruction = { .flow = FLOW_NEXT, .size = A64_SIZE };

	if ((word & A64_LDR_MASK) == A64_LDR)
		instruction.operand = a64_operand(section, offset, word);
	for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
		if ((word & forms[i].mask) != forms[i].value)
			continue;
		instruction.flow = forms[i].flow;
		if (forms[i].bits)
			instruction.target =
				section->address + offset +
				sign_extend(word >> forms[i].shift, forms[i].bits) * A64_SIZE;
	}
	return instruction;
}

Instruction instruction_at(const CodeSection *section, uint64_t address)
{
	uint64_t offset = address - section->address;

	if (offset < section->size && section->machine == EM_X86_64)
		return x86_decode(section->bytes + offset, section->size - offset, address);
	if (offset < section->size && section->machine == EM_AARCH64 && offset % A64_SIZE == 0 &&
	    section->size - offset >= A64_SIZE)
		return a64_decode(section, offset);
	return (Instruction){ 0 };
}
