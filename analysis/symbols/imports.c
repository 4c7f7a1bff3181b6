#include "analysis/symbols/imports.h"

#include "analysis/symbols/range-map.h"

#include <stdbool.h>
#include <string.h>

/* Each of these four is followed by a 32-bit distance from the end of the instruction. */
#define CALL_DIRECT "\xe8"
#define JUMP_DIRECT "\xe9"
#define CALL_THROUGH_SLOT "\xff\x15"
#define JUMP_THROUGH_SLOT "\xff\x25"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"

struct Imports {
	RangeMap *code;  /* Of Elf_Scn. */
	RangeMap *stubs; /* The part of @code that is a PLT. */
	RangeMap *slots; /* Of names. */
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

		/* Other types fill the program's own pointers, which it may change. */
		if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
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

	/* Only its section tells a stub from a -fno-plt function that is one tail call. */
	if (name && g_str_has_prefix(name, ".plt"))
		range_map_add(imports->stubs, header->sh_addr, end, section);
}

Imports *imports_new(Elf *elf)
{
	Imports *imports = g_new(Imports, 1);
	GElf_Ehdr file_header;
	size_t names;

	*imports = (Imports){ range_map_new(), range_map_new(), range_map_new() };
	if (!gelf_getehdr(elf, &file_header) || file_header.e_machine != EM_X86_64 ||
	    elf_getshdrstrndx(elf, &names) != 0)
		return imports;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_RELA)
			add_slots(imports, elf, section, &header);
		else if (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_EXECINSTR))
			add_code(imports, section, &header, elf_strptr(elf, names, header.sh_name));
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

/* Returns the address in the operand of the instruction at @address; 0 unless it is @opcode. */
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

static const char *name_of(Imports *imports, uint64_t slot, uint64_t stub)
{
	if (stub) {
		skip(imports->stubs, &stub, ENDBR64);
		skip(imports->stubs, &stub, BND_PREFIX);
		slot = operand(imports->stubs, stub, JUMP_THROUGH_SLOT);
	}
	return slot ? range_map_find(imports->slots, slot) : NULL;
}

uint64_t imports_call_target(Imports *imports, uint64_t return_address)
{
	return operand_before(imports->code, return_address, CALL_DIRECT);
}

const char *imports_callee(Imports *imports, uint64_t return_address)
{
	return name_of(imports, operand_before(imports->code, return_address, CALL_THROUGH_SLOT),
		       imports_call_target(imports, return_address));
}

const char *imports_jump_target(Imports *imports, uint64_t address)
{
	return name_of(imports, operand(imports->code, address, JUMP_THROUGH_SLOT),
		       operand(imports->code, address, JUMP_DIRECT));
}
