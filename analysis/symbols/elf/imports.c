#include "analysis/symbols/elf/imports.h"

#include "analysis/symbols/elf/cursor.h"
#include "analysis/symbols/elf/instruction.h"
#include "analysis/symbols/elf/range-map.h"

#include <string.h>

/* The first bytes of x86-64's call, jmp, short jmp, indirect call or jmp, and conditional jump. */
#define X86_BRANCH_OPCODES "\xe8\xe9\xeb\xff\x0f"
#define X86_ENDBR64 0xfa1e0ff3
#define X86_BND_PREFIX 0xf2

#define A64_BTI_C 0xd503245f
#define A64_BLR 0xd63f0000
#define A64_BR 0xd61f0000
#define A64_BRANCH_MASK 0xfffffc1f /* All but the register of a blr or a br. */

struct Imports {
	unsigned machine;
	GPtrArray *sections; /* Each CodeSection. There are none if the machine is not supported. */
	RangeMap *code;      /* Address -> CodeSection */
	RangeMap *stubs;     /* The part of @code that is a PLT. */
	RangeMap *slots;     /* Address of a GOT slot -> the import's name */
};

/* Returns the little-endian number at @address, or 0 if it is not all in @section. */
static uint32_t read_code(const CodeSection *section, uint64_t address, size_t size)
{
	struct cursor cursor = { .at = section->bytes, .end = section->bytes + section->size };

	cursor_take(&cursor, address - section->address);
	return cursor_fixed(&cursor, size);
}

/* Only the forms without a prefix count, so that other bytes rarely look like a branch. */
static Instruction x86_branch_at(const CodeSection *section, uint64_t address)
{
	uint8_t opcode = read_code(section, address, 1);

	return opcode && strchr(X86_BRANCH_OPCODES, opcode) ? instruction_at(section, address)
							    : (Instruction){ 0 };
}

/* A branch through a register uses the slot from which that register was last loaded. */
static Instruction a64_branch_at(const CodeSection *section, uint64_t address)
{
	Instruction branch = instruction_at(section, address);
	uint32_t word = read_code(section, address, A64_SIZE);

	if ((word & A64_BRANCH_MASK) != A64_BLR && (word & A64_BRANCH_MASK) != A64_BR)
		return branch.flow == FLOW_BRANCH ? (Instruction){ 0 } : branch;
	for (int i = 0; i < A64_LOOK_BACK; i++) {
		uint32_t load = read_code(section, address -= A64_SIZE, A64_SIZE);

		if ((load & A64_LDR_MASK) == A64_LDR && load % 32 == (word >> 5) % 32) {
			branch.operand = instruction_at(section, address).operand;
			break;
		}
	}
	return branch;
}

/* If the result is a call or a jump, it has a target, or a GOT slot as its operand, or neither. */
static Instruction branch_at(Imports *imports, uint64_t address)
{
	const CodeSection *section = range_map_find(imports->code, address);

	if (!section)
		return (Instruction){ 0 };
	return imports->machine == EM_X86_64 ? x86_branch_at(section, address)
					     : a64_branch_at(section, address);
}

/* Returns 0 unless a stub of the PLT starts at @stub. */
static uint64_t slot_of_stub(Imports *imports, uint64_t stub)
{
	const CodeSection *plt = range_map_find(imports->stubs, stub);

	if (!plt)
		return 0;
	if (read_code(plt, stub, 4) == (imports->machine == EM_X86_64 ? X86_ENDBR64 : A64_BTI_C))
		stub += 4;
	/* An adrp comes first, and then the load of the slot. */
	if (imports->machine == EM_AARCH64)
		return instruction_at(plt, stub + A64_SIZE).operand;

	Instruction jump = x86_branch_at(plt, stub + (read_code(plt, stub, 1) == X86_BND_PREFIX));

	return jump.flow == FLOW_JUMP ? jump.operand : 0;
}

static void add_slots(Imports *imports, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	GElf_Shdr table_header;

	if (!gelf_getshdr(table, &table_header) || table_header.sh_type != SHT_DYNSYM)
		return;

	Elf_Data *relocations = elf_getdata(section, NULL);
	Elf_Data *symbols = elf_getdata(table, NULL);
	bool is_x86 = imports->machine == EM_X86_64;
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);

		/*
		 * Other types of relocation fill the program's own pointers, which it may change.
		 */
		if ((type != (is_x86 ? R_X86_64_JUMP_SLOT : R_AARCH64_JUMP_SLOT) &&
		     type != (is_x86 ? R_X86_64_GLOB_DAT : R_AARCH64_GLOB_DAT)) ||
		    !gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		range_map_add(imports->slots, relocation.r_offset, relocation.r_offset + 1,
			      elf_strptr(elf, table_header.sh_link, symbol.st_name));
	}
}

static void add_code(Imports *imports, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	uint64_t end = header->sh_addr + header->sh_size;
	CodeSection *code = g_new(CodeSection, 1);

	*code = (CodeSection){ imports->machine, header->sh_addr, (const uint8_t *)"", 0 };
	if (data && data->d_buf)
		*code = (CodeSection){ imports->machine, header->sh_addr, data->d_buf,
				       data->d_size };
	g_ptr_array_add(imports->sections, code);
	range_map_add(imports->code, header->sh_addr, end, code);

	/* Only the section's name tells a stub from a -fno-plt function that is one tail call. */
	if (g_str_has_prefix(elf_file_section_name(elf, section), ".plt"))
		range_map_add(imports->stubs, header->sh_addr, end, code);
}

Imports *imports_new(Elf *elf)
{
	Imports *imports = g_new(Imports, 1);
	GElf_Ehdr file_header;
	GElf_Shdr header;

	*imports = (Imports){ gelf_getehdr(elf, &file_header) ? file_header.e_machine : EM_NONE,
			      g_ptr_array_new_with_free_func(g_free), range_map_new(),
			      range_map_new(), range_map_new() };
	if (imports->machine != EM_X86_64 && imports->machine != EM_AARCH64)
		return imports;
	for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);) {
		if (header.sh_type == SHT_RELA)
			add_slots(imports, elf, section, &header);
		else if (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_EXECINSTR))
			add_code(imports, elf, section, &header);
	}
	return imports;
}

void imports_free(Imports *imports)
{
	range_map_free(imports->slots);
	range_map_free(imports->stubs);
	range_map_free(imports->code);
	g_ptr_array_unref(imports->sections);
	g_free(imports);
}

const GPtrArray *imports_code_sections(Imports *imports)
{
	return imports->sections;
}

static const char *follow_branch(Imports *imports, Instruction branch, uint64_t *target)
{
	uint64_t slot = branch.target ? slot_of_stub(imports, branch.target) : branch.operand;

	*target = branch.target;
	return slot ? range_map_find(imports->slots, slot) : NULL;
}

const char *imports_call_before(Imports *imports, uint64_t return_address, uint64_t *target)
{
	/* A call takes 4 bytes on aarch64. On x86-64 it takes 5, or 6 if it goes through a slot. */
	for (unsigned size = 4; size <= 6; size++) {
		Instruction call = branch_at(imports, return_address - size);

		if (call.flow == FLOW_CALL && call.size == size && (call.target || call.operand))
			return follow_branch(imports, call, target);
	}
	*target = 0;
	return NULL;
}

const char *imports_branch_at(Imports *imports, uint64_t address, uint64_t *target)
{
	Instruction branch = branch_at(imports, address);
	bool is_wanted = branch.flow == FLOW_CALL || (branch.flow == FLOW_JUMP && branch.size > 2);

	return follow_branch(imports, is_wanted ? branch : (Instruction){ 0 }, target);
}

const char *imports_jump_at(Imports *imports, uint64_t address, uint64_t *target)
{
	Instruction branch = branch_at(imports, address);
	bool is_wanted = branch.flow == FLOW_JUMP || branch.flow == FLOW_BRANCH;

	return follow_branch(imports, is_wanted ? branch : (Instruction){ 0 }, target);
}

bool imports_may_jump_anywhere(Imports *imports, uint64_t address)
{
	const CodeSection *section = range_map_find(imports->code, address);

	if (!section)
		return false;
	if (imports->machine == EM_AARCH64)
		return address % A64_SIZE == 0 &&
		       (read_code(section, address, A64_SIZE) & A64_BRANCH_MASK) == A64_BR;

	/*
	 * An indirect jump is 0xff and then a ModRM byte with 4 in its middle bits. A 0xff that
	 * follows another is ignored, because many negative distances end in those two bytes.
	 */
	uint32_t bytes = read_code(section, address - 1, 3);

	return (bytes & 0xff) != 0xff && (bytes >> 8 & 0xff) == 0xff && (bytes >> 19 & 7) == 4;
}

bool imports_has_code_at(Imports *imports, uint64_t address)
{
	return range_map_find(imports->code, address) && !range_map_find(imports->stubs, address);
}

bool imports_may_set_frame_pointer(Imports *imports, uint64_t start, uint64_t end)
{
	const CodeSection *section = range_map_find(imports->code, start);

	if (!section)
		return true;
	for (uint64_t at = start; at < MIN(end, section->address + section->size); at++) {
		uint32_t code = read_code(section, at, 4);

		/* These are both encodings of "mov %rsp, %rbp", and "add x29, sp, #N". */
		if (imports->machine == EM_X86_64
			    ? (code & 0xffffff) == 0xe58948 || (code & 0xffffff) == 0xec8b48
			    : (code & 0xff8003ff) == 0x910003fd)
			return true;
	}
	return false;
}
