/*
 * Patches a function that other threads may be running, without stopping any of them.
 *
 * A thread may be between any two of the instructions that a jump would cover, perhaps for as long
 * as a signal handler runs. So only the first instruction is overwritten, and the bytes after it
 * serve, unchanged, as the rest of the jump's displacement. That leaves little or no choice of
 * target. A hop is mapped there, and jumps on to the trampoline.
 *
 * Hops are never unmapped, because a thread may be in one. The caller holds the lock of patch.c.
 */
#pragma once

#include "weft/patch.h"

/* The bytes that replace the first ones at a patch's site. */
struct jump {
	uint8_t size;
	uint8_t bytes[7];
};

/* Sets @jump to bytes that lead to the trampoline. Returns false if no hop can be mapped. */
bool hop_prepare(const struct patch *patch, struct jump *jump);

/* This needs no lock, and is safe in a signal handler. */
bool hop_contains(uintptr_t address);
