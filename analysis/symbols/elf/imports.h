/*
 * Tells which imported function a call instruction reaches, on x86-64 or aarch64.
 *
 * Such a call goes through a slot of the GOT, directly or by way of a stub in the PLT, and the
 * dynamic relocation of that slot names the function.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Imports Imports;

/* @elf must outlast the result, and owns the names. */
Imports *imports_new(Elf *elf);
void imports_free(Imports *imports);

/* Whether the file has code at @address, other than a stub in the PLT. */
bool imports_has_code_at(Imports *imports, uint64_t address);

const char *imports_callee(Imports *imports, uint64_t return_address);

/* The address that a direct call reaches, imported or not; 0 for any other. */
uint64_t imports_call_target(Imports *imports, uint64_t return_address);

/*
 * The import that a call or a jump at @address reaches, or NULL. Sets @target to the address that
 * the instruction names, or to 0.
 */
const char *imports_branch_at(Imports *imports, uint64_t address, uint64_t *target);

/* The same for a jump alone, which may also be a short or a conditional one. */
const char *imports_jump_at(Imports *imports, uint64_t address, uint64_t *target);

/* Whether the instruction at @address may be a jump through a register or a pointer. */
bool imports_may_jump_anywhere(Imports *imports, uint64_t address);
