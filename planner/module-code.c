#include "planner/module-code.h"

#include <stdlib.h>

#include "analysis/for-each.h"

/* DWARF's numbers for the registers. */
enum {
	DWARF_RBP = 6,
	DWARF_RSP = 7,
};

void module_code_init(ModuleCode *code, Binary *binary)
{
	size_t file_size = 0;
	GElf_Phdr segment;

	*code = (ModuleCode){
		.binary = binary,
		.start = UINT64_MAX,
		.segments = g_array_new(false, false, sizeof segment),
		.file = (const uint8_t *)elf_rawfile(binary->elf, &file_size),
		.unwind_data = dwarf_getcfi_elf(binary->elf),
	};
	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		code->start = MIN(code->start, segment.p_vaddr);
		code->end = MAX(code->end, segment.p_vaddr + segment.p_memsz);
		if (segment.p_offset <= file_size &&
		    segment.p_filesz <= file_size - segment.p_offset)
			g_array_append_val(code->segments, segment);
	}
	ZydisDecoderInit(&code->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

static const GElf_Phdr *segment_at(const ModuleCode *code, uint64_t address)
{
	for_each_element(const GElf_Phdr *, segment, code->segments) {
		if (address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

const uint8_t *module_code_bytes(const ModuleCode *code, uint64_t address, size_t *size)
{
	const GElf_Phdr *segment = segment_at(code, address);

	*size = segment ? segment->p_vaddr + segment->p_filesz - address : 0;
	return segment ? code->file + segment->p_offset + (address - segment->p_vaddr) : NULL;
}

bool module_code_is_text(const ModuleCode *code, uint64_t address)
{
	const GElf_Phdr *segment = segment_at(code, address);

	return segment && (segment->p_flags & (PF_R | PF_W | PF_X)) == (PF_R | PF_X);
}

bool module_code_decode(const ModuleCode *code, uint64_t address, Decoded *decoded)
{
	size_t size;

	decoded->address = address;
	decoded->bytes = module_code_bytes(code, address, &size);
	return decoded->bytes &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&code->decoder, decoded->bytes, size,
						   &decoded->info, decoded->operands));
}

/* Returns whether the return address is in the word below the CFA, as after any call. */
static bool returns_as_usual(Dwarf_Frame *frame, int column)
{
	Dwarf_Op space[3], *rule;
	size_t count;

	return dwarf_frame_register(frame, column, space, &rule, &count) == 0 && count == 2 &&
	       rule[0].atom == DW_OP_call_frame_cfa && rule[1].atom == DW_OP_plus_uconst &&
	       rule[1].number == (Dwarf_Word)-8;
}

bool module_code_return_slot(const ModuleCode *code, uint64_t address, ReturnSlot *slot)
{
	Dwarf_Frame *frame;
	Dwarf_Op *cfa;
	size_t count;

	*slot = (ReturnSlot){ .end = address + 1 };
	if (!code->unwind_data || dwarf_cfi_addrframe(code->unwind_data, address, &frame) != 0)
		return false;

	int column = dwarf_frame_info(frame, NULL, &slot->end, NULL);

	slot->end = MAX(slot->end, address + 1);
	if (returns_as_usual(frame, column) && dwarf_frame_cfa(frame, &cfa, &count) == 0 &&
	    count == 1 && cfa->atom == DW_OP_bregx) {
		slot->base = cfa->number == DWARF_RSP   ? ZYDIS_REGISTER_RSP
			     : cfa->number == DWARF_RBP ? ZYDIS_REGISTER_RBP
							: ZYDIS_REGISTER_NONE;
		slot->offset = (int64_t)cfa->number2 - 8;
	}
	free(frame);
	return true;
}

bool module_code_function_at(const ModuleCode *code, uint64_t address, uint64_t *start,
			     uint64_t *end)
{
	const ElfSymbol *symbol = binary_symbol_at(code->binary, address);
	Elf *elf = code->binary->elf;
	ReturnSlot slot;

	*start = symbol ? symbol->start : elf_file_function_before(elf, address);
	*end = symbol ? symbol->end : address;
	while (!symbol && elf_file_function_before(elf, *end) == *start &&
	       module_code_return_slot(code, *end, &slot))
		*end = slot.end;
	return *start && *end > address;
}
