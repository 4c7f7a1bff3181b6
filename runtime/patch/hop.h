/*
 * Patches a function that other threads may be running, without stopping any of them.
 *
 * A thread may be between any two of the instructions that a jump would cover, perhaps for as long
 * as a signal handler runs. So only one instruction is overwritten, and the bytes after it
 * serve, unchanged, as the rest of the jump's displacement. That leaves little or no choice of
 * target. A hop is mapped there, and jumps on to the trampoline. If that address is taken, the next
 * instruction is tried, provided that all those before it are pushes, which the hop can undo.
 *
 * Hops are never unmapped, because a thread may be in one. The caller holds the lock of patch.c.
 */
#pragma once

#include "weft/patch.h"

/* The bytes that replace some of those at a patch's site. */
struct jump {
	uint8_t offset;
	uint8_t size;
	uint8_t bytes[PATCH_JUMP_SIZE];
};

/* Sets @jump to bytes that lead to the trampoline. Returns false if no hop can be mapped. */
bool hop_prepare(const struct patch *patch, struct jump *jump);

/*
 * Returns whether @address is in a hop, at a point where the stack is as at the function's entry.
 * This needs no lock, and is safe in a signal handler.
 */
bool hop_is_entry(uintptr_t address);
