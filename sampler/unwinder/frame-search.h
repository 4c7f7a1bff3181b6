/*
 * Finds a frame pointer by searching the stack. The kernel shows only a blocked thread's stack
 * pointer and program counter. The frame pointer becomes known once the walk passes a function that
 * has saved it, but libc's small functions do not, and their callers may need it.
 *
 * A frame pointer points at a frame record: the caller's frame pointer, and a return address. The
 * difficulty is that unused variables often hold the records of calls that have long returned.
 */
#pragma once

#include "sampler/unwinder/remote-target.h"
#include "unwind/cfi.h"

/* Whether the instruction before @address is a call. */
bool frame_search_follows_call(struct remote_target *remote, uint64_t address);

/* Returns the frame pointer of the function at @pc, whose unwind data is @row, or 0. */
uint64_t frame_search_by_function(struct remote_target *remote, uint64_t pc, uint64_t sp,
				  const struct cfi_row *row);

/* Returns the first record above @sp that links to another, or 0. It needs no unwind data. */
uint64_t frame_search_by_chain(struct remote_target *remote, uint64_t sp);
