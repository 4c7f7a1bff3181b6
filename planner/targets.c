#include "planner/targets.h"

#include "analysis/for-each.h"

struct Targets {
	const ModuleCode *code;
	uint64_t start; /* The addresses of the executable segments. */
	uint64_t end;
	uint8_t *bits;
	GArray *operands; /* The addresses that the code names, and that may be those of tables. */
};

/* A place that some code names. If that code has a switch statement, it may be a jump table. */
typedef struct {
	uint64_t address;
	uint64_t user;
} Operand;

static bool is_target(const Targets *targets, uint64_t address)
{
	uint64_t offset = address - targets->start;

	return offset < targets->end - targets->start &&
	       targets->bits[offset / 8] >> offset % 8 & 1;
}

/* Returns false if the address is not that of code. */
static bool mark(Targets *targets, uint64_t address)
{
	uint64_t offset = address - targets->start;

	if (offset >= targets->end - targets->start)
		return false;
	targets->bits[offset / 8] |= 1 << offset % 8;
	return true;
}

uint64_t targets_next(const Targets *targets, uint64_t start, uint64_t end)
{
	while (start < end && !is_target(targets, start))
		start++;
	return start;
}

/* Code that is not position-independent has addresses as plain numbers. */
static void note_number(Targets *targets, uint64_t number, uint64_t user, bool is_value)
{
	if (!targets->code->start || number < targets->code->start || number >= targets->code->end)
		return;
	if (is_value)
		mark(targets, number);
	g_array_append_val(targets->operands, ((Operand){ number, user }));
}

static void note_instruction(Targets *targets, const ZydisDecodedInstruction *info,
			     uint64_t address)
{
	if (info->raw.imm[0].is_relative) {
		mark(targets, decoded_branch_target(info, address));
	} else if (!decoded_is_rip_relative(info)) {
		note_number(targets, info->raw.disp.value, address, false);
		note_number(targets, info->raw.imm[0].value.u, address, true);
	} else if (info->mnemonic == ZYDIS_MNEMONIC_LEA) {
		Operand operand = { address + info->length + info->raw.disp.value, address };

		mark(targets, operand.address);
		g_array_append_val(targets->operands, operand);
	}
}

/* Data or padding can throw the decoder out of step, so it starts afresh at each function. */
static void sweep(Targets *targets, const Targets *functions, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < end;) {
		ZydisDecodedInstruction info;
		size_t size;
		const uint8_t *bytes = module_code_bytes(targets->code, at, &size);

		if (!bytes)
			return;
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&targets->code->decoder, NULL,
								bytes, size, &info))) {
			at++;
			continue;
		}
		note_instruction(targets, &info, at);
		at = targets_next(functions, at + 1, at + info.length);
	}
}

/* Marks a table's entries for as long as they lead into the function from @start to @end. */
static void read_table(Targets *targets, uint64_t table, uint64_t start, uint64_t end,
		       size_t entry_size)
{
	size_t size;
	const uint8_t *bytes = module_code_bytes(targets->code, table, &size);

	for (size_t at = 0; at + entry_size <= size; at += entry_size) {
		uint64_t entry = 0;

		memcpy(&entry, bytes + at, entry_size);
		if (entry_size == sizeof(int32_t))
			entry = table + (int32_t)entry;
		/* Some cases may be in a cold part, so only what is no code at all ends the table.
		 */
		if (entry - targets->start >= targets->end - targets->start)
			return;
		if (entry >= start && entry < end)
			mark(targets, entry);
	}
}

static void read_tables(Targets *targets)
{
	for_each_element(const Operand *, operand, targets->operands) {
		const ElfSymbol *user = binary_symbol_at(targets->code->binary, operand->user);
		const ElfSymbol *owner =
			user ? binary_symbol_at(targets->code->binary, user->owner) : NULL;

		if (!owner)
			continue;
		read_table(targets, operand->address, owner->start, owner->end, sizeof(int32_t));
		read_table(targets, operand->address, owner->start, owner->end, sizeof(uint64_t));
	}
}

/* The labels of a computed goto are in a table that the dynamic linker fills. */
static void read_relocations(Targets *targets, Elf_Scn *section)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela relocation;

	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
		if (GELF_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE)
			mark(targets, relocation.r_addend);
	}
}

static Targets *mark_functions(const ModuleCode *code)
{
	Targets *targets = g_new(Targets, 1);

	*targets = (Targets){ .code = code, .start = code->end };
	for_each_element(const GElf_Phdr *, segment, code->segments) {
		if (!(segment->p_flags & PF_X))
			continue;
		targets->start = MIN(targets->start, segment->p_vaddr);
		targets->end = MAX(targets->end, segment->p_vaddr + segment->p_filesz);
	}
	targets->end = MAX(targets->start, targets->end);
	targets->bits = g_malloc0((targets->end - targets->start) / 8 + 1);
	for_each_item(const ElfSymbol *, symbol, code->binary->files.symbols->all_functions)
		mark(targets, symbol->start);
	return targets;
}

Targets *targets_find(const ModuleCode *code)
{
	Targets *functions = mark_functions(code), *targets = mark_functions(code);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	targets->operands = g_array_new(false, false, sizeof(Operand));
	while (elf_file_next_section(code->binary->elf, &section, &header)) {
		if (header.sh_flags & SHF_EXECINSTR)
			sweep(targets, functions, header.sh_addr, header.sh_addr + header.sh_size);
		else if (header.sh_type == SHT_RELA)
			read_relocations(targets, section);
	}
	read_tables(targets);
	g_free(functions->bits);
	g_free(functions);
	return targets;
}
