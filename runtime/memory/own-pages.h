/*
 * The collector watches a process's resident memory from outside, but two moments cannot wait for
 * its next look: the end, and a peak that releases are about to undo. At those the process
 * reads /proc itself.
 *
 * That takes descriptors for a moment, and another thread could notice their numbers missing. So
 * before a release, only a process with a single thread does it.
 *
 * Every function keeps errno. Call them without the guard.
 */
#pragma once

#include "runtime/core/process.h"

/* A smaller release than this cannot hide a peak that matters. */
#define LARGE_RELEASE_SIZE (256 << 10)

#define LARGE_BLOCK_BITS 8

struct large_block {
	const void *block;
	size_t size;
};

/* Recent large heap blocks, by the hash of their address. A collision only costs a look. */
extern struct large_block own_pages_large_blocks[1 << LARGE_BLOCK_BITS];

void own_pages_begin_image(void);
void own_pages_before_release(size_t size);

/* These are safe in a signal handler and in a vfork child. */
void own_pages_before_exit(void);
void own_pages_before_exec(void);
void own_pages_after_failed_exec(void);

static inline struct large_block *large_block_slot(const void *block)
{
	return &own_pages_large_blocks[(uintptr_t)block * HASH_MULTIPLIER >>
				       (64 - LARGE_BLOCK_BITS)];
}

/* free() is not told the size, so large blocks are remembered. Sampling misses few of those. */
static inline void own_pages_note_block(const void *block, size_t size)
{
	if (caa_unlikely(size >= LARGE_RELEASE_SIZE)) {
		CMM_STORE_SHARED(large_block_slot(block)->size, size);
		CMM_STORE_SHARED(large_block_slot(block)->block, block);
	}
}

static inline void own_pages_before_free(const void *block)
{
	struct large_block *slot = large_block_slot(block);

	if (caa_unlikely(CMM_LOAD_SHARED(slot->block) == block)) {
		CMM_STORE_SHARED(slot->block, NULL);
		own_pages_before_release(CMM_LOAD_SHARED(slot->size));
	}
}
