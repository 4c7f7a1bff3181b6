/*
 * Notes which locks have been taken while which others were held, so that the analysis can find
 * orders that could deadlock although they did not. Each pair is unwound only once.
 */
#pragma once

#include "runtime/core/process.h"

/* The thread has just taken @lock, which is not in its list yet. Guard held. */
void lock_order_note(struct arena_thread *slot, const struct lock_identity *lock, uintptr_t caller);
