/*
 * Follows the machine code of an executable or library, to find what a function always calls and
 * what calls it. Calling the function to find out could change the traced program.
 */
#pragma once

#include "analysis/symbols/elf/imports.h"

typedef struct MachineCode MachineCode;

/* Describes the calls that machine_code_always_calls() looks for. */
typedef struct {
	bool (*is_import)(const char *name);
	uint64_t function; /* The address of a function in the same file, or 0. */
	bool by_pointer;   /* Whether a call through any pointer counts too. */
} Callees;

/* @elf and its @imports must outlast the result. */
MachineCode *machine_code_new(Elf *elf, Imports *imports);
void machine_code_free(MachineCode *code);

/*
 * Returns whether the function makes one of those calls, directly or not, on every path by which it
 * returns. This tells an operator new that counts its calls and forwards them to malloc() from one
 * that refills a pool from malloc(). Returns false if some path cannot be followed.
 */
bool machine_code_always_calls(MachineCode *code, uint64_t function, const Callees *callees);

/* Returns the uint64_t address of each instruction that calls or jumps to @function directly. */
GArray *machine_code_callers(MachineCode *code, uint64_t function);
