/*
 * The wrappers are compiled once for each backend, and these macros hide the difference. In the
 * drop-in, liblttng-ust shares the process, and its sessions decide what is recorded. In the
 * library that `weft record` preloads, the settings are fixed at start-up and there are no classic
 * events.
 */
#pragma once

#include "runtime/core/thread.h"
#include "runtime/cpu/cpu-timer.h"
#include "runtime/threads/life.h"

/* Otherwise the speed of a short, hot wrapper depends on where the linker happens to put it. */
#define LINE_ALIGNED __attribute__((aligned(CACHE_LINE)))

#ifdef WEFT_DROPIN

#include "wrappers/dropin/classic.h"
#include "wrappers/dropin/dropin.h"

#define classic_state(event) CMM_LOAD_SHARED(weft_tracepoint_##event.state)
#define classic_emit(event, ...)                           \
	do {                                               \
		if (classic_is_on(event))                  \
			weft_classic_##event(__VA_ARGS__); \
	} while (0)

/* The drop-in mostly runs with no session, so its wrappers test for that first. */
#define backend_is_mostly_idle() true
#define backend_lock_state() classic_state(lock_wait)
/* If both modes are enabled, as they are by weft:*, the cheaper one wins. */
#define backend_counts_all_locks() (!classic_state(locks_contended) && classic_state(locks_all))
#define backend_traces_only_contention() (backend_traces_locks() && !backend_counts_all_locks())
#define backend_heap_mode()                                                    \
	heap_mode_select(classic_state(heap_auto), classic_state(heap_sample), \
			 classic_state(heap_exact))
/* Whether an allocation can go unrecorded. When sampling, this also counts its bytes. */
#define backend_skips_allocation(size)                          \
	(classic_state(heap_auto) | classic_state(heap_sample)  \
		 ? heap_sampler_skips(&weft_heap.sampler, size) \
		 : !classic_state(heap_exact))
/* liblttng-ust's own locking and allocating is not the program's. */
#define backend_ignores_caller(caller) dropin_is_lttng(caller)
/* Only the library that wraps pthread's locks records all waits. */
#define backend_traces_waits() (classic_state(waits_on) && weft_runtime.settings.waits != WAITS_OFF)
#define backend_starts_cpu_timers() false
#define backend_after_creating_thread() ((void)0)
#define backend_before_exit() weft_dropin_finish()
#define backend_before_exec() weft_dropin_pause()
#define backend_after_failed_exec() weft_dropin_resume()
#define backend_before_sandbox() weft_fatal_before_sandbox()
#define backend_after_sandbox() weft_dropin_stay_out_of_execs()
#define backend_after_own_ptracer() ((void)0)
#define backend_library_starts(address) ((void)0)
#define backend_library_ends(address) ((void)0)
#define backend_environment(environment, folder, path, search) (environment)

#else

#include <alloca.h>

#include "runtime/memory/own-pages.h"
#include "runtime/start/environment.h"
#include "runtime/start/program.h"
#include "runtime/start/ptracer.h"
#include "wrappers/attach.h"

#define classic_state(event) 0
#define classic_emit(event, ...) ((void)0)

#define backend_is_mostly_idle() false
#define backend_lock_state() weft_runtime.settings.locks
#define backend_counts_all_locks() (weft_runtime.settings.locks == LOCKS_ALL)
#define backend_traces_only_contention() (weft_runtime.settings.locks == LOCKS_CONTENDED)
#define backend_heap_mode() ((enum heap_mode)weft_runtime.settings.heap)
#define backend_skips_allocation(size) heap_skips(size)
#define backend_ignores_caller(caller) ((void)(caller), false)
#define backend_traces_waits() (weft_runtime.settings.waits != WAITS_OFF)
#define backend_starts_cpu_timers() cpu_timer_is_wanted()
/* glibc may take the timers' signal when it starts a thread. */
#define backend_after_creating_thread() \
	(cpu_timer_is_wanted() ? cpu_timer_retake_signal() : (void)0)
#define backend_before_exit() (weft_life_before_exit(), own_pages_before_exit())
#define backend_before_exec() (weft_life_before_exec(), own_pages_before_exec(), true)
#define backend_after_failed_exec() own_pages_after_failed_exec()
#define backend_before_sandbox() ((void)0)
#define backend_after_sandbox() ((void)0)
#define backend_after_own_ptracer() ptracer_note_own_choice()
#define backend_library_starts(address) attach_library_starts(address)
#define backend_library_ends(address) attach_library_ends(address)
/* Gives the environment for a program that is started. It lasts until the calling function ends. */
#define backend_environment(environment, folder, path, search)                \
	({                                                                    \
		size_t room = environment_room(environment);                  \
                                                                              \
		room &&program_can_preload(folder, path, search)              \
			? environment_extend(environment, alloca(room), room) \
			: (environment);                                      \
	})

#endif

#define classic_is_on(event) caa_unlikely(classic_state(event))
#define backend_traces_locks() (backend_lock_state() != 0)

/* A hold that began during a session must leave the thread's list even after the session stops. */
#define backend_locks_are_idle() (!backend_traces_locks() && !thread_holds_locks())
