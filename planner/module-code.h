/* Reads a module's machine code and unwind data by address, for the rest of the planner. */
#pragma once

#include <Zydis/Zydis.h>

#include "analysis/symbols/binary.h"

typedef struct {
	Binary *binary;
	uint64_t start; /* The addresses of all of its segments. */
	uint64_t end;
	GArray *segments; /* The GElf_Phdr of each that is loaded and lies within the file. */
	const uint8_t *file;
	Dwarf_CFI *unwind_data; /* It may be NULL. */
	ZydisDecoder decoder;
} ModuleCode;

typedef struct {
	uint64_t address;
	const uint8_t *bytes;
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

/* Where the return address is, from one address of a function up to @end. */
typedef struct {
	uint64_t end;
	ZydisRegister base; /* ZYDIS_REGISTER_NONE unless it is at an offset from rsp or rbp. */
	int64_t offset;
} ReturnSlot;

/* @binary must be loaded. */
void module_code_init(ModuleCode *code, Binary *binary);

/* Returns the file's bytes for @address, and sets *@size to how many follow. May return NULL. */
const uint8_t *module_code_bytes(const ModuleCode *code, uint64_t address, size_t *size);

/* Returns whether @address is in a segment that is executable, and not writable. */
bool module_code_is_text(const ModuleCode *code, uint64_t address);

bool module_code_decode(const ModuleCode *code, uint64_t address, Decoded *decoded);

/* Returns false if there is no unwind data for @address. */
bool module_code_return_slot(const ModuleCode *code, uint64_t address, ReturnSlot *slot);

/* Finds the function at @address, by its symbol or else by its unwind data. */
bool module_code_function_at(const ModuleCode *code, uint64_t address, uint64_t *start,
			     uint64_t *end);

/* Returns where a direct call or jump leads. For any other instruction it returns 0. */
static inline uint64_t decoded_branch_target(const ZydisDecodedInstruction *info, uint64_t address)
{
	return info->raw.imm[0].is_relative ? address + info->length + info->raw.imm[0].value.s : 0;
}

/* Returns whether the instruction has an operand in memory that is relative to its own address. */
static inline bool decoded_is_rip_relative(const ZydisDecodedInstruction *info)
{
	return info->attributes & ZYDIS_ATTRIB_IS_RELATIVE && !info->raw.imm[0].is_relative;
}
