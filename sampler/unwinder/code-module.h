/* What a walk of another process's stack has to know about an executable or a library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum code_role {
	CODE_ORDINARY,
	CODE_GLIBC,
	CODE_OPENMP, /* It is libgomp. */
	CODE_WEFT,
};

struct code_module {
	uint64_t start;
	uint64_t end;
	uint64_t code_start; /* The part that is executable. */
	uint64_t code_end;
	uint64_t eh_frame_hdr; /* It is 0 if the module has none. */
	uint64_t role;
};

/* Returns the module whose code has @address, or NULL. The modules are sorted by address. */
static inline const struct code_module *code_module_find(const struct code_module *modules,
							 size_t count, uint64_t address)
{
	while (count > 1) {
		size_t half = count / 2;

		modules += modules[half].start <= address ? half : 0;
		count -= half;
	}
	return count && address >= modules->code_start && address < modules->code_end ? modules
										      : NULL;
}
