/*
 * Finds the frame description entry (FDE) that covers an address, in the .eh_frame section of its
 * module. It decodes the header of the FDE, and that of its common information entry (CIE).
 *
 * The search starts from the module's .eh_frame_hdr. Code that has none, or whose entries were only
 * passed to libgcc's __register_frame(), counts as having no unwind data.
 */
#pragma once

#include "unwind/bytes.h"
#include "unwind/target.h"

struct fde {
	struct bytes initial_instructions; /* They come from the CIE. */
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
 * Returns false if no FDE covers @address. In either case, *@cacheable says whether the answer
 * holds until the caller next learns of an unload. It is false for an address outside every module.
 */
bool fde_find(const struct unwind_target *target, uintptr_t address, struct fde *fde,
	      bool *cacheable);

/* Reads one of the target's addresses. Only absolute and PC-relative encodings are supported. */
uintptr_t fde_read_address(struct bytes *bytes, uint8_t encoding, uintptr_t to_target);
