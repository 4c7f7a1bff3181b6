/*
 * Reads a function's name or a few bytes of code from a module, for the drain. The analysis has
 * libdw for that, but the drain may not allocate, and must not be held up by debug information.
 *
 * The collector reads the module's file. The drop-in must not take one of the program's descriptor
 * numbers, so it reads what is loaded, where only the exported functions have names. Either way the
 * bytes are untrusted, and are copied and never mapped.
 */
#pragma once

#include <elf.h>

#include "probes/drain/drain.h"

struct module_file {
	struct module_source source;
	int descriptor; /* -1 if it is read from memory. */
	uint64_t start; /* Where its first byte is: 0 in a file, or else an address. */
	uint64_t bias;
	Elf64_Ehdr header;
	Elf64_Sym symbols[2048]; /* A buffer, which is too large for the stack of a thread. */
};

/* @file needs its source. Fails unless the module is there, with its build id if it has one. */
bool module_file_open(struct module_file *file, const struct arena_module *module,
		      const char *path);
void module_file_close(struct module_file *file);

/*
 * Both take a run-time address. The name is the mangled one, cut to fit. It is empty if no
 * function's symbol covers @address.
 */
void module_file_name_function(struct module_file *file, uint64_t address, char *name, size_t size);
bool module_file_read_code(const struct module_file *file, uint64_t address, void *code,
			   size_t size);
