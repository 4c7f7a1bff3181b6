/*
 * Finds the frame description entry (FDE) that covers an address, in the .eh_frame of the loaded
 * objects, and decodes its header and that of its common information entry (CIE).
 *
 * The search starts from an object's .eh_frame_hdr. Code that lacks one, or whose entries were
 * handed to libgcc's __register_frame, counts as having no unwind data.
 */
#pragma once

#include "unwind/bytes.h"
#include "unwind/target.h"

struct fde {
	struct bytes initial_instructions; /* The CIE's. */
	struct bytes instructions;
	uintptr_t to_target; /* As in struct unwind_module. */
	uintptr_t start;     /* The first address covered. */
	uint32_t code_factor;
	int32_t data_factor;
	uint8_t address_encoding;
	uint8_t return_column;
	bool has_augmentation_data;
	bool is_signal_frame;
};

/*
 * Whether or not there is an entry, @cacheable tells if the answer holds until the next dlclose. It
 * does not outside any object, nor in iconv's modules, which glibc unloads on its own.
 */
bool fde_find(const struct unwind_target *target, uintptr_t address, struct fde *fde,
	      bool *cacheable);

/* Reads an address in one of the DW_EH_PE encodings that need no base but their own position. */
uintptr_t fde_read_address(struct bytes *bytes, uint8_t encoding, uintptr_t to_target);
