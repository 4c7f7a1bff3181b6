#include "analysis/symbols/elf/imports.h"

#include "analysis/symbols/elf/elf-file.h"
#include "analysis/symbols/elf/range-map.h"

#include <string.h>

/* On x86-64, a 32-bit distance from the end of the instruction follows each of these opcodes. */
#define CALL_DIRECT "\xe8"
#define JUMP_DIRECT "\xe9"
#define CALL_THROUGH_SLOT "\xff\x15"
#define JUMP_THROUGH_SLOT "\xff\x25"

#define JUMP_SHORT 0xeb /* An 8-bit distance follows. */
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"

/* On aarch64, an instruction is described by a mask and the value of the bits under that mask. */
#define A64_BL 0xfc000000, 0x94000000
#define A64_B 0xfc000000, 0x14000000
#define A64_BLR 0xfffffc1f, 0xd63f0000
#define A64_BR 0xfffffc1f, 0xd61f0000
#define A64_ADRP 0x9f000000, 0x90000000
#define A64_LDR 0xffc00000, 0xf9400000
#define A64_BTI_C 0xffffffff, 0xd503245f

#define A64_SIZE 4

/* The load of a slot is looked for this many instructions before its use. */
#define A64_LOOK_BACK 8

/* A call or a jump goes through a GOT slot or straight to a target. The other member is 0. */
struct branch {
	uint64_t slot;
	uint64_t target;
};

struct machine {
	unsigned number;
	unsigned jump_slot; /* This and @global_data are the relocation types that fill the GOT. */
	unsigned global_data;
	struct branch (*call_before)(RangeMap *code, uint64_t return_address);
	struct branch (*call_at)(RangeMap *code, uint64_t address);
	struct branch (*jump_at)(RangeMap *code, uint64_t address);
	struct branch (*any_jump_at)(RangeMap *code, uint64_t address);
	bool (*is_indirect_jump)(RangeMap *code, uint64_t address);
	uint64_t (*slot_of_stub)(RangeMap *stubs, uint64_t stub);
};

struct Imports {
	const struct machine *machine; /* NULL if the machine is not supported. */
	RangeMap *code;                /* Address -> Elf_Scn */
	RangeMap *stubs;               /* The part of @code that is a PLT. */
	RangeMap *slots;               /* Address of a GOT slot -> the import's name */
};

static const void *bytes_at(RangeMap *sections, uint64_t address, size_t size)
{
	Elf_Scn *section = range_map_find(sections, address);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr header;

	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return NULL;

	uint64_t offset = address - header.sh_addr;
	if (offset > data->d_size || size > data->d_size - offset)
		return NULL;
	return (const char *)data->d_buf + offset;
}

/* Steps over @opcode if it is at @address. */
static bool skip(RangeMap *sections, uint64_t *address, const char *opcode)
{
	size_t size = strlen(opcode);
	const void *bytes = bytes_at(sections, *address, size);

	if (!bytes || memcmp(bytes, opcode, size) != 0)
		return false;
	*address += size;
	return true;
}

/* Returns the address that the instruction at @address names, or 0 if it is not @opcode. */
static uint64_t operand(RangeMap *sections, uint64_t address, const char *opcode)
{
	int32_t distance;

	if (!skip(sections, &address, opcode))
		return 0;

	const void *bytes = bytes_at(sections, address, sizeof(distance));
	if (!bytes)
		return 0;
	memcpy(&distance, bytes, sizeof(distance));
	return address + sizeof(distance) + GINT32_FROM_LE(distance);
}

static uint64_t operand_before(RangeMap *sections, uint64_t end, const char *opcode)
{
	return operand(sections, end - sizeof(int32_t) - strlen(opcode), opcode);
}

static struct branch x86_call_before(RangeMap *code, uint64_t return_address)
{
	return (struct branch){ operand_before(code, return_address, CALL_THROUGH_SLOT),
				operand_before(code, return_address, CALL_DIRECT) };
}

static struct branch x86_call_at(RangeMap *code, uint64_t address)
{
	return (struct branch){ operand(code, address, CALL_THROUGH_SLOT),
				operand(code, address, CALL_DIRECT) };
}

static struct branch x86_jump_at(RangeMap *code, uint64_t address)
{
	return (struct branch){ operand(code, address, JUMP_THROUGH_SLOT),
				operand(code, address, JUMP_DIRECT) };
}

/* A tail call may also be a short jump, or a conditional one (0x0f and then 0x80 to 0x8f). */
static struct branch x86_any_jump_at(RangeMap *code, uint64_t address)
{
	const uint8_t *bytes = bytes_at(code, address, 2);

	if (bytes && bytes[0] == JUMP_SHORT)
		return (struct branch){ .target = address + 2 + (int8_t)bytes[1] };
	if (bytes && bytes[0] == 0x0f && bytes[1] >> 4 == 8)
		return (struct branch){ .target = operand(code, address + 2, "") };
	return x86_jump_at(code, address);
}

/*
 * An indirect jump is 0xff and then a ModRM byte with 4 in its middle bits. A 0xff that follows
 * another is ignored, because many negative distances end in those two bytes.
 */
static bool x86_is_indirect_jump(RangeMap *code, uint64_t address)
{
	const uint8_t *bytes = bytes_at(code, address - 1, 3);

	return bytes && bytes[0] != 0xff && bytes[1] == 0xff && (bytes[2] >> 3 & 7) == 4;
}

static uint64_t x86_slot_of_stub(RangeMap *stubs, uint64_t stub)
{
	skip(stubs, &stub, ENDBR64);
	skip(stubs, &stub, BND_PREFIX);
	return operand(stubs, stub, JUMP_THROUGH_SLOT);
}

/* Returns the instruction at @address, or 0 if its bits under @mask are not @kind. */
static uint32_t a64_read(RangeMap *sections, uint64_t address, uint32_t mask, uint32_t kind)
{
	const void *bytes = address % A64_SIZE ? NULL : bytes_at(sections, address, A64_SIZE);
	uint32_t word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	word = GUINT32_FROM_LE(word);
	return (word & mask) == kind ? word : 0;
}

/*
 * Searches backwards for an instruction of @kind that sets the register which the instruction @user
 * reads. Returns it and moves @address to it, or returns 0.
 */
static uint32_t a64_find_source(RangeMap *sections, uint64_t *address, uint32_t user, uint32_t mask,
				uint32_t kind)
{
	for (int i = 0; user && i < A64_LOOK_BACK; i++) {
		*address -= A64_SIZE;

		uint32_t word = a64_read(sections, *address, mask, kind);

		if (word && word % 32 == (user >> 5) % 32)
			return word;
	}
	return 0;
}

static int64_t signed_bits(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* Returns the slot that the ldr at @address reads, or 0 if no adrp before it gives the page. */
static uint64_t a64_slot(RangeMap *sections, uint64_t address, uint32_t ldr)
{
	uint32_t adrp = a64_find_source(sections, &address, ldr, A64_ADRP);
	uint64_t pages = signed_bits((adrp >> 5) << 2 | (adrp >> 29) % 4, 21);

	return adrp ? (address / 4096 + pages) * 4096 + (uint64_t)(ldr >> 10) % 4096 * 8 : 0;
}

/* @direct and @indirect are the instruction at @address if it is of that form, and otherwise 0. */
static struct branch a64_branch(RangeMap *code, uint64_t address, uint32_t direct,
				uint32_t indirect)
{
	if (direct)
		return (struct branch){ .target = address + signed_bits(direct, 26) * A64_SIZE };

	uint32_t ldr = a64_find_source(code, &address, indirect, A64_LDR);

	return (struct branch){ .slot = a64_slot(code, address, ldr) };
}

static struct branch a64_call_at(RangeMap *code, uint64_t call)
{
	return a64_branch(code, call, a64_read(code, call, A64_BL), a64_read(code, call, A64_BLR));
}

static struct branch a64_call_before(RangeMap *code, uint64_t return_address)
{
	return a64_call_at(code, return_address - A64_SIZE);
}

static struct branch a64_jump_at(RangeMap *code, uint64_t address)
{
	return a64_branch(code, address, a64_read(code, address, A64_B),
			  a64_read(code, address, A64_BR));
}

static bool a64_is_indirect_jump(RangeMap *code, uint64_t address)
{
	return a64_read(code, address, A64_BR);
}

static uint64_t a64_slot_of_stub(RangeMap *stubs, uint64_t stub)
{
	uint64_t load = stub + (a64_read(stubs, stub, A64_BTI_C) ? 2 * A64_SIZE : A64_SIZE);

	return a64_slot(stubs, load, a64_read(stubs, load, A64_LDR));
}

static const struct machine machines[] = {
	{ EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, x86_call_before, x86_call_at,
	  x86_jump_at, x86_any_jump_at, x86_is_indirect_jump, x86_slot_of_stub },
	{ EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, a64_call_before, a64_call_at,
	  a64_jump_at, a64_jump_at, a64_is_indirect_jump, a64_slot_of_stub },
};

static void add_slots(Imports *imports, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	GElf_Shdr table_header;

	if (!gelf_getshdr(table, &table_header) || table_header.sh_type != SHT_DYNSYM)
		return;

	Elf_Data *relocations = elf_getdata(section, NULL);
	Elf_Data *symbols = elf_getdata(table, NULL);
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);

		/*
		 * Other types of relocation fill the program's own pointers, which it may change.
		 */
		if ((type != imports->machine->jump_slot &&
		     type != imports->machine->global_data) ||
		    !gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		range_map_add(imports->slots, relocation.r_offset, relocation.r_offset + 1,
			      elf_strptr(elf, table_header.sh_link, symbol.st_name));
	}
}

static void add_code(Imports *imports, Elf_Scn *section, const GElf_Shdr *header, const char *name)
{
	uint64_t end = header->sh_addr + header->sh_size;

	range_map_add(imports->code, header->sh_addr, end, section);

	/* Only the section's name tells a stub from a -fno-plt function that is one tail call. */
	if (g_str_has_prefix(name, ".plt"))
		range_map_add(imports->stubs, header->sh_addr, end, section);
}

Imports *imports_new(Elf *elf)
{
	Imports *imports = g_new(Imports, 1);
	GElf_Ehdr file_header;

	*imports = (Imports){ NULL, range_map_new(), range_map_new(), range_map_new() };
	if (!gelf_getehdr(elf, &file_header))
		return imports;
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		if (machines[i].number == file_header.e_machine)
			imports->machine = &machines[i];
	}
	if (!imports->machine)
		return imports;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_RELA)
			add_slots(imports, elf, section, &header);
		else if (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_EXECINSTR))
			add_code(imports, section, &header, elf_file_section_name(elf, section));
	}
	return imports;
}

void imports_free(Imports *imports)
{
	if (!imports)
		return;
	range_map_free(imports->slots);
	range_map_free(imports->stubs);
	range_map_free(imports->code);
	g_free(imports);
}

static const char *name_of(Imports *imports, struct branch branch)
{
	if (branch.target)
		branch.slot = imports->machine->slot_of_stub(imports->stubs, branch.target);
	return branch.slot ? range_map_find(imports->slots, branch.slot) : NULL;
}

static struct branch call_before(Imports *imports, uint64_t return_address)
{
	return imports->machine ? imports->machine->call_before(imports->code, return_address)
				: (struct branch){ 0 };
}

uint64_t imports_call_target(Imports *imports, uint64_t return_address)
{
	return call_before(imports, return_address).target;
}

const char *imports_callee(Imports *imports, uint64_t return_address)
{
	return name_of(imports, call_before(imports, return_address));
}

const char *imports_branch_at(Imports *imports, uint64_t address, uint64_t *target)
{
	struct branch branch = { 0 };

	if (imports->machine)
		branch = imports->machine->call_at(imports->code, address);
	if (imports->machine && !branch.slot && !branch.target)
		branch = imports->machine->jump_at(imports->code, address);
	*target = branch.target;
	return name_of(imports, branch);
}

const char *imports_jump_at(Imports *imports, uint64_t address, uint64_t *target)
{
	struct branch branch = { 0 };

	if (imports->machine)
		branch = imports->machine->any_jump_at(imports->code, address);
	*target = branch.target;
	return name_of(imports, branch);
}

bool imports_may_jump_anywhere(Imports *imports, uint64_t address)
{
	return imports->machine && imports->machine->is_indirect_jump(imports->code, address);
}

bool imports_has_code_at(Imports *imports, uint64_t address)
{
	return range_map_find(imports->code, address) && !range_map_find(imports->stubs, address);
}
