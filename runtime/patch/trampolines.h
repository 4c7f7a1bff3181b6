/*
 * Keeps the trampolines, in one area of memory near the module for each plan.
 *
 * A thread may be in a trampoline long after its patch was removed. So an area stays until its
 * module is unloaded, and a later recording uses the same trampolines again. The caller holds the
 * lock of patch.c.
 */
#pragma once

#include "runtime/patch/hop.h"
#include "unwind/find-object.h"

struct trampoline_area {
	struct patch *patches; /* Sorted by address. It is NULL if the area is unused. */
	struct jump *jumps;    /* For each patch, what is at its site. The size is 0 if nothing. */
	size_t count;
	size_t size;
	const struct link_map *module;
	uintptr_t bias;
	bool is_unloading; /* It stays set until the same library is patched in the same place. */
};

/* Makes a trampoline for each entry of @plan that has none. If that fails, some stay without. */
enum patch_outcome trampolines_add(const struct dl_find_object *object,
				   const struct patch_plan *plan);

/* Returns the entry's trampoline and sets *@jump to its state, or returns NULL. */
const struct patch *trampolines_find(const struct dl_find_object *object,
				     const struct patch_entry *entry, struct jump **jump);

void trampolines_note_unloading(const struct link_map *module);

/* Frees the areas of modules that are gone. */
void trampolines_drop_unloaded(void);

/* Visits the areas whose modules are there, and will stay. */
void trampolines_visit(void (*visit)(const struct trampoline_area *area));

/* This is patched_code.find_origin. It needs no lock, and is safe in a signal handler. */
uintptr_t trampolines_find_origin(uintptr_t address);
