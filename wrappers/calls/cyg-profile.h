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
#define HOOK_CLOCK_IS_FIXED true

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
#define HOOK_CLOCK_IS_FIXED false
#define hook_mode() ((enum calls_mode)weft_runtime.settings.calls)
#define hook_must_stop() false

/* The mode, if there is no next hook and it needs no clock but HOOK_CLOCK. Otherwise CALLS_OFF. */
static enum calls_mode fast_mode;

#endif

#define HOOK_VARIANT(name, mode, clock, is_exit)                                             \
	static NOINLINE void name(uintptr_t function, uintptr_t call_site, uintptr_t sp,     \
				  uintptr_t return_address)                                  \
	{                                                                                    \
		calls_record(mode, clock, is_exit,                                           \
			     (struct call_hook){ function, call_site, sp, return_address }); \
	}

HOOK_VARIANT(enter_tick, CALLS_TICK, HOOK_CLOCK, false)
HOOK_VARIANT(enter_profile, CALLS_PROFILE, HOOK_CLOCK, false)
HOOK_VARIANT(exit_profile, CALLS_PROFILE, HOOK_CLOCK, true)
HOOK_VARIANT(enter_trace, CALLS_TRACE, HOOK_CLOCK, false)
HOOK_VARIANT(exit_trace, CALLS_TRACE, HOOK_CLOCK, true)
HOOK_VARIANT(enter_any, hook_mode(), weft_runtime.clock, false)
HOOK_VARIANT(exit_any, hook_mode(), weft_runtime.clock, true)

CALLS_INLINE void hook_record_mode(enum calls_mode mode, bool is_exit, struct call_hook hook)
{
	if (caa_likely(mode == CALLS_TICK)) {
		if (is_exit)
			calls_record(CALLS_TICK, HOOK_CLOCK, true, hook);
		else if (caa_unlikely(!calls_try_predicted_tick(hook)))
			enter_tick(hook.function, hook.call_site, hook.sp, hook.return_address);
	} else if (mode == CALLS_PROFILE) {
		if (calls_try_untimed(weft_calls.fast, is_exit, hook, &weft_thread))
			return;
		(is_exit ? exit_profile : enter_profile)(hook.function, hook.call_site, hook.sp,
							 hook.return_address);
	} else {
		(is_exit ? exit_trace : enter_trace)(hook.function, hook.call_site, hook.sp,
						     hook.return_address);
	}
}

CALLS_INLINE void hook_record(bool is_exit, struct call_hook hook)
{
	enum calls_mode mode = hook_mode();

	if (mode == CALLS_OFF && caa_likely(!hook_must_stop()))
		return;
	if (mode == CALLS_OFF)
		weft_calls_slowly(hook.function, hook.call_site, hook.sp, hook.return_address, mode,
				  is_exit);
	else if (HOOK_CLOCK_IS_FIXED)
		hook_record_mode(mode, is_exit, hook);
	else
		(is_exit ? exit_any : enter_any)(hook.function, hook.call_site, hook.sp,
						 hook.return_address);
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
	if (caa_likely(fast_mode == CALLS_TICK) || fast_mode) {
		hook_record_mode(fast_mode, is_exit, hook);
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
	weft_calls_init((uintptr_t)hook_init);
#ifdef WEFT_DROPIN
	/* If both libraries are loaded, the one whose hooks are called first starts last. */
	weft_calls_recorder = next_hooks;
#else
	bool is_fast = !next_hooks[false] && !next_hooks[true] &&
		       (weft_runtime.clock == HOOK_CLOCK || hook_mode() == CALLS_TICK);

	fast_mode = is_fast ? hook_mode() : CALLS_OFF;
#endif
}
