/*
 * Finds the imported function that a call or a jump reaches, on x86-64 or aarch64.
 *
 * Such an instruction goes through a slot of the GOT, directly or by way of a stub in the PLT, and
 * the dynamic relocation of that slot names the function. Only the bytes of calls and jumps are
 * matched, so a caller may try every address without knowing where instructions begin.
 */
#pragma once

#include "analysis/symbols/elf/elf-file.h"

typedef struct Imports Imports;

/* @elf must outlast the result. The names that are returned point into it. */
Imports *imports_new(Elf *elf);
void imports_free(Imports *imports);

/* Returns whether the file has code at @address. The stubs in the PLT do not count. */
bool imports_has_code_at(Imports *imports, uint64_t address);

/* Returns each CodeSection of the file. */
const GPtrArray *imports_code_sections(Imports *imports);

/*
 * Returns the import that a call or a jump at @address reaches, or NULL. Sets @target to the
 * address that the instruction names, or to 0.
 */
const char *imports_branch_at(Imports *imports, uint64_t address, uint64_t *target);

/* Does the same for the call that ends at @return_address. */
const char *imports_call_before(Imports *imports, uint64_t return_address, uint64_t *target);

/* Does the same for jumps only. On x86-64 that includes short and conditional jumps. */
const char *imports_jump_at(Imports *imports, uint64_t address, uint64_t *target);

/* Returns whether the instruction at @address may be a jump through a register or a pointer. */
bool imports_may_jump_anywhere(Imports *imports, uint64_t address);

/* Returns whether the code from @start to @end may copy the stack pointer to the frame pointer. */
bool imports_may_set_frame_pointer(Imports *imports, uint64_t start, uint64_t end);
