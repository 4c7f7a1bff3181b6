/*
 * What the wrappers of libc's blocking calls leave in the arena: the call that each thread is in,
 * and an entry in its ring for each call that was recorded. Times are in ticks.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <urcu/arch.h>
#include <urcu/system.h>

#include "weft/record.h"

/* The outermost wrapped call that a thread is in. Only that thread writes it. */
struct open_call {
	uint64_t since;     /* 0 if there is no call. It is written after the other members. */
	uintptr_t caller;   /* The wrapper's return address. */
	uintptr_t cfa;      /* The wrapper's CFA, which is the caller's stack pointer. */
	int32_t descriptor; /* -1 if the call does not wait for exactly one. */
	uint8_t kind;
};

/* Copies another thread's call. Fails if there is none, or if it ended during the copy. */
static inline bool open_call_read(const struct open_call *shared, struct open_call *call)
{
	uint64_t since = CMM_LOAD_SHARED(shared->since);

	/* These pair with the barriers in blocking_publish(). */
	cmm_smp_rmb();
	*call = *shared;
	cmm_smp_rmb();
	call->since = since;
	return since && CMM_LOAD_SHARED(shared->since) == since;
}

struct arena_thread_blocking {
	struct open_call open;
};
