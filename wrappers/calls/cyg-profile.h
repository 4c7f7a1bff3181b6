/*
 * The body of the hooks of -finstrument-functions. One source file in each library that defines the
 * hooks includes it. The hooks pass each call on to the next library's. So the drop-in's two
 * libraries work together in either order, and so does a library with hooks of its own.
 *
 * Every path here ends in a tail call. A hook that had to save registers would cost twice as much.
 */
#pragma once

#include <string.h>

#include "runtime/calls/calls.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/library.h"
#include "wrappers/glibc/real.h"
#include "wrappers/start.h"

typedef void hook_function(void *function, void *call_site);

#define THIS_HOOK(function, call_site)                                      \
	((struct call_hook){ (uintptr_t)(function), (uintptr_t)(call_site), \
			     (uintptr_t)__builtin_dwarf_cfa(), CALLER() })

/* The next library's hooks, indexed by is_exit. NULL stands for libc's, which do nothing. */
static hook_function *next_hooks[2];

#ifdef WEFT_DROPIN

#define HOOK_CLOCK CLOCK_SOURCE_MONOTONIC

CALLS_INLINE enum calls_mode hook_mode(void)
{
	if (weft_calls_recorder != next_hooks)
		return CALLS_OFF;
	if (classic_state(calls_profile))
		return CALLS_PROFILE;
	if (classic_state(calls_tick))
		return CALLS_TICK;
	return classic_state(calls_trace) ? CALLS_TRACE : CALLS_OFF;
}

/* True in a thread's first hook after the session has stopped. */
#define hook_must_stop() (weft_calls.own->mode != CALLS_OFF && weft_calls_recorder == next_hooks)

#else

#define HOOK_CLOCK CLOCK_SOURCE_CYCLES
#define hook_mode() ((enum calls_mode)weft_runtime.settings.calls)
#define hook_must_stop() false

#endif

/*
 * The fast path is cut into these small functions. Each keeps only what it cannot find in the edge,
 * and so has registers enough.
 */

static NOINLINE void enter_slowly(const struct call_edge *edge, uintptr_t sp)
{
	weft_calls_slowly(edge->function, edge->call_site, sp, edge->return_address, hook_mode(),
			  false);
}

static NOINLINE void exit_slowly(const struct call_edge *edge, uintptr_t sp,
				 uintptr_t return_address)
{
	weft_calls_slowly(edge->function, edge->call_site, sp, return_address, hook_mode(), true);
}

#define TIMED_HOOKS(name, mode)                                                                \
	static NOINLINE void enter_##name(struct call_edge *edge, uintptr_t sp,                \
					  struct call_thread *thread)                          \
	{                                                                                      \
		if (!calls_enter_timed(thread, mode, HOOK_CLOCK, edge, sp, &weft_thread))      \
			enter_slowly(edge, sp);                                                \
	}                                                                                      \
	static NOINLINE void exit_##name(const struct call_edge *edge, uintptr_t sp,           \
					 uintptr_t return_address, struct call_thread *thread, \
					 const struct call_frame *top)                         \
	{                                                                                      \
		if (!calls_exit_timed(thread, mode, HOOK_CLOCK, top, sp, return_address,       \
				      &weft_thread))                                           \
			exit_slowly(edge, sp, return_address);                                 \
	}

TIMED_HOOKS(profile, CALLS_PROFILE)
TIMED_HOOKS(trace, CALLS_TRACE)

CALLS_INLINE void enter_by_edge(struct call_thread *thread, struct call_edge *edge, uintptr_t sp)
{
	if (caa_likely(edge->kind != EDGE_TIMED)) {
		if (caa_unlikely(!calls_enter_untimed(thread, edge, sp)))
			enter_slowly(edge, sp);
	} else if (thread->mode == CALLS_TRACE) {
		enter_trace(edge, sp, thread);
	} else {
		enter_profile(edge, sp, thread);
	}
}

/* Records a return of the top frame, or a call that was predicted. Returns false for any other. */
CALLS_INLINE bool hook_try_predicted(struct call_thread *thread, bool is_exit,
				     struct call_hook hook)
{
	if (!is_exit) {
		struct call_edge *edge = calls_predict_edge(thread, hook);

		if (edge)
			enter_by_edge(thread, edge, hook.sp);
		return edge;
	}

	const struct call_frame *top = CMM_LOAD_SHARED(thread->top);
	const struct call_edge *edge = CMM_LOAD_SHARED(top->edge);

	if (!call_frame_returns(top, edge, hook))
		return false;
	if (caa_likely(edge->kind != EDGE_TIMED)) {
		if (caa_unlikely(!calls_exit_untimed(thread, top, edge)))
			exit_slowly(edge, hook.sp, hook.return_address);
	} else if (thread->mode == CALLS_TRACE) {
		exit_trace(edge, hook.sp, hook.return_address, thread, top);
	} else {
		exit_profile(edge, hook.sp, hook.return_address, thread, top);
	}
	return true;
}

/* The thread is in the wanted mode, and its clock is HOOK_CLOCK. */
static NOINLINE void enter_unpredicted(uintptr_t function, uintptr_t call_site, uintptr_t sp,
				       uintptr_t return_address, struct call_thread *thread)
{
	struct call_edge *edge = calls_find_edge(
		thread, (struct call_hook){ function, call_site, sp, return_address });

	if (caa_likely(edge))
		enter_by_edge(thread, edge, sp);
	else
		weft_calls_slowly(function, call_site, sp, return_address, hook_mode(), false);
}

#ifdef WEFT_DROPIN

CALLS_INLINE void hook_record_mode(enum calls_mode mode, bool is_exit, struct call_hook hook)
{
	struct call_thread *thread = weft_calls.fast;
	bool is_current = mode != CALLS_OFF && thread->mode == mode;

	if (is_current && hook_try_predicted(thread, is_exit, hook))
		return;
	if (is_current && !is_exit)
		enter_unpredicted(hook.function, hook.call_site, hook.sp, hook.return_address,
				  thread);
	else
		weft_calls_slowly(hook.function, hook.call_site, hook.sp, hook.return_address, mode,
				  is_exit);
}

#else

/* This is for a process with another clock, or with hooks in another library too. */
static NOINLINE void record_with_any_clock(uintptr_t function, uintptr_t call_site, uintptr_t sp,
					   uintptr_t return_address, enum calls_mode mode,
					   bool is_exit)
{
	struct call_hook hook = { function, call_site, sp, return_address };

	if (!calls_try(weft_calls.fast, mode, weft_runtime.clock, is_exit, hook, &weft_thread))
		weft_calls_slowly(function, call_site, sp, return_address, mode, is_exit);
}

CALLS_INLINE void hook_record_mode(enum calls_mode mode, bool is_exit, struct call_hook hook)
{
	record_with_any_clock(hook.function, hook.call_site, hook.sp, hook.return_address, mode,
			      is_exit);
}

#endif

CALLS_INLINE void hook_record(bool is_exit, struct call_hook hook)
{
	enum calls_mode mode = hook_mode();

	if (mode != CALLS_OFF || caa_unlikely(hook_must_stop()))
		hook_record_mode(mode, is_exit, hook);
}

/* Emits a classic event unless @emit is NULL, records the call, and calls the next hook. */
static NOINLINE void hook_run_slow(void *function, void *call_site, uintptr_t sp,
				   uintptr_t return_address, bool is_exit, hook_function *emit)
{
	if (emit)
		emit(function, call_site);
	hook_record(is_exit, (struct call_hook){ (uintptr_t)function, (uintptr_t)call_site, sp,
						 return_address });
	if (next_hooks[is_exit])
		next_hooks[is_exit](function, call_site);
}

CALLS_INLINE void hook_run(bool is_exit, struct call_hook hook, bool is_classic,
			   hook_function *emit)
{
#ifndef WEFT_DROPIN
	struct call_thread *thread = weft_calls.direct;

	if (caa_likely(hook_try_predicted(thread, is_exit, hook)))
		return;
	if (!is_exit && caa_likely(thread->mode != CALLS_OFF)) {
		enter_unpredicted(hook.function, hook.call_site, hook.sp, hook.return_address,
				  thread);
		return;
	}
#endif
	if (caa_likely(!is_classic && !next_hooks[is_exit]))
		hook_record(is_exit, hook);
	else if (!next_hooks[is_exit] && hook_mode() == CALLS_OFF && !hook_must_stop())
		emit((void *)hook.function, (void *)hook.call_site);
	else
		hook_run_slow((void *)hook.function, (void *)hook.call_site, hook.sp,
			      hook.return_address, is_exit, is_classic ? emit : NULL);
}

static hook_function *null_if_in_libc(hook_function *next)
{
	if (next && strncmp(library_name_of((void *)next), "libc.so", strlen("libc.so")) == 0)
		return NULL;
	return next;
}

void hook_init(void)
{
	next_hooks[false] = null_if_in_libc(REAL(__cyg_profile_func_enter));
	next_hooks[true] = null_if_in_libc(REAL(__cyg_profile_func_exit));
#ifdef WEFT_DROPIN
	weft_calls_init((uintptr_t)hook_init, false);
	/* If both libraries are loaded, the one whose hooks are called first starts last. */
	weft_calls_recorder = next_hooks;
#else
	weft_calls_init((uintptr_t)hook_init,
			!next_hooks[false] && !next_hooks[true] &&
				(weft_runtime.clock == HOOK_CLOCK || hook_mode() == CALLS_TICK));
#endif
}
