/*
 * Applies patch plans (see weft/patch.h) to the modules of this process, and takes them out again.
 * Only x86-64 has this.
 */
#pragma once

#include "unwind/find-object.h"
#include "weft/patch.h"

/* Whether a thread may be in the module's code. */
enum module_use {
	MODULE_FRESH,
	MODULE_RUNNING,
};

typedef void PatchFailure(uint32_t entry, enum patch_outcome outcome, void *data);

/*
 * Calls @on_failure for each entry that is not applied. @plan must be for the module's own build.
 * No library may be unloaded meanwhile.
 */
void patch_apply(const struct dl_find_object *object, enum module_use use,
		 const struct patch_plan *plan, PatchFailure *on_failure, void *data);

/* The module at @address may be unmapped at any moment, so its patches are left as they are. */
void patch_note_unloading(uintptr_t address);

/* Frees the trampolines of the modules that are gone. */
void patch_forget_unloaded(void);

/* Puts the original code back. Calls in progress still return through weft. Any context will do. */
void patch_remove_all(void);
