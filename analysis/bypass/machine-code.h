/* Answers two questions about the machine code of an executable or library. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct MachineCode MachineCode;

/* The calls that a function is expected to make. */
typedef struct {
	bool (*is_import)(const char *name);
	uint64_t function; /* One of the file's own, or 0. */
	bool by_pointer;   /* Whether a call through any pointer counts too. */
} Callees;

/* @elf must outlast the result. */
MachineCode *machine_code_new(Elf *elf);
void machine_code_free(MachineCode *code);

/*
 * Whether the function makes one of those calls on every path by which it returns, by itself or in
 * what it calls. That tells an operator new that counts its calls and passes them to malloc() from
 * one that refills a pool from malloc(). False if some path cannot be followed.
 */
bool machine_code_always_calls(MachineCode *code, uint64_t function, const Callees *callees);

/* Returns the addresses of the instructions that call or jump to it directly, as uint64_t. */
GArray *machine_code_callers(MachineCode *code, uint64_t function);
