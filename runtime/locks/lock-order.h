/*
 * Records which locks were taken while which others were held, so that the analysis can find orders
 * that could deadlock even though they did not. A pair's stack is unwound when the pair is new, and
 * not each time that it occurs.
 */
#pragma once

#include "runtime/core/process.h"

/* Call this when the thread has taken @lock, but has not added it to its holds yet. Guard held. */
void lock_order_note(struct arena_thread *slot, const struct lock_identity *lock, uintptr_t caller);
