/*
 * Times the calls of libc that may block. Nearly all of them are short, so the common path only
 * reads the clock twice and publishes the call in the thread's slot, without the guard. The stack
 * is unwound afterwards, and only if the call was long or is a sample of the short ones.
 *
 * A signal handler may make a call inside another. The outer call then owns the time.
 */
#pragma once

#include "runtime/blocking/outcome.h"
#include "runtime/core/module-table.h"

/* A call that takes less than this, about 30 us, is at most a sample. */
#define BLOCKING_SHORT_TICKS (clock_rough_hz(weft_runtime.clock) >> 14)

/* A wrapper's own state. @open.since is 0 if the call is not timed, or once it has ended. */
struct blocking_call {
	struct open_call open;
	struct call_file file;
	struct waker_stamp *stamp; /* It is NULL if the call can wake nobody. */
};

/*
 * The slow path of blocking_may_begin(). The thread has no slot yet, has a call open, seems to hold
 * the guard, or has not made a call from @caller lately.
 */
WEFT_SHARED bool weft_blocking_prepare(uintptr_t cfa, uintptr_t caller);

/* Ends a call for which blocking_end() returned true, and may record it. It keeps errno. */
WEFT_SHARED void weft_blocking_finish(const struct blocking_call *call,
				      const struct call_outcome *outcome);

/* Ends a call that will not return, because its thread is cancelled or an exception leaves it. */
WEFT_SHARED void weft_blocking_abandon(const struct blocking_call *call);

/* Ends the thread's open call, if it has one, because a signal handler is about to longjmp(). */
WEFT_SHARED void weft_blocking_before_jump(void);

void blocking_begin_image(void);

/* A call that never returns is shown with its caller, so each caller needs a stack id beforehand.
 */
static inline struct recent_site *blocking_site(uintptr_t caller)
{
	return &weft_thread.slot->blocking
			.recent_sites[caller * HASH_MULTIPLIER >> (64 - RECENT_SITE_BITS)];
}

/* After an unload, another library may have the address. */
static inline uint64_t blocking_site_key(uintptr_t caller)
{
	return caller ^ (uint64_t)CMM_LOAD_SHARED(weft_module_unloads_done) << 48;
}

/* Returns whether to time a call of the wrapper that has this CFA and return address. */
static inline bool blocking_may_begin(uintptr_t cfa, uintptr_t caller)
{
	return caa_likely(thread_has_slot() && !weft_thread.guard_cfa &&
			  !weft_thread.slot->blocking.open.since &&
			  blocking_site(caller)->key == blocking_site_key(caller)) ||
	       weft_blocking_prepare(cfa, caller);
}

/* @call has all of @open except the time and the site. If @key is not 0, the call stamps it. */
static inline void blocking_begin(struct blocking_call *call, uint64_t key)
{
	struct open_call *shared = &weft_thread.slot->blocking.open;

	call->open.site = blocking_site(call->open.caller)->stack;
	/* These pair with the barriers in open_call_read(). */
	cmm_smp_wmb();
	/* The compiler would copy it with wide loads, which stall after narrow stores. */
	CMM_STORE_SHARED(shared->caller, call->open.caller);
	CMM_STORE_SHARED(shared->cfa, call->open.cfa);
	CMM_STORE_SHARED(shared->site, call->open.site);
	CMM_STORE_SHARED(shared->descriptor, call->open.descriptor);
	CMM_STORE_SHARED(shared->kind, call->open.kind);
	call->open.since = process_now();
	cmm_smp_wmb();
	CMM_STORE_SHARED(shared->since, call->open.since);
	if (key)
		call->stamp = wakers_stamp(key, call->open.since, 0);
}

/* The same, for a call on a descriptor. If @call has kind WAIT_FILE, the descriptor decides it. */
static inline void blocking_begin_on_file(struct blocking_call *call)
{
	const struct open_file *file = file_table_find(call->file.descriptor);
	uint64_t key = file->key;

	call->file.serial = file->serial;
	if (call->open.kind == WAIT_FILE)
		call->open.kind = file->kind;
	blocking_begin(call, key ? key | call->file.direction : 0);
}

/* A signal handler may have forked, or ended the call with weft_blocking_before_jump(). */
static inline bool blocking_is_open(const struct blocking_call *call)
{
	return call->open.since && thread_has_slot() &&
	       weft_thread.slot->blocking.open.since == call->open.since;
}

/* Returns true if the caller has to call weft_blocking_finish(). */
static inline bool blocking_end(const struct blocking_call *call)
{
	if (caa_unlikely(!blocking_is_open(call)))
		return false;

	struct arena_thread_blocking *state = &weft_thread.slot->blocking;
	uint64_t now = process_now();
	uint64_t elapsed = now - call->open.since;

	if (call->stamp && CMM_LOAD_SHARED(call->stamp->began) == call->open.since)
		CMM_STORE_SHARED(call->stamp->ended, now);
	if (caa_unlikely(elapsed >= BLOCKING_SHORT_TICKS ||
			 state->short_ticks + elapsed >= state->sample_ticks))
		return true;
	state->short_ticks += elapsed;
	CMM_STORE_SHARED(state->open.since, 0);
	return false;
}
