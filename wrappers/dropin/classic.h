/*
 * Gives the four drop-in libraries access to the classic events. Each event has a tracepoint to
 * test, and a function that emits it under the guard. The tracepoints are exported under aliases.
 * Their own names stay hidden, so that they never merge with those of LTTng's helpers.
 */
#pragma once

#include <lttng/tracepoint-types.h>
#include <pthread.h>

#include "runtime/core/process.h"

/* clang-format off */
/* The events of wrapped calls: a name, the provider and event, parameters, and arguments. */
#define CLASSIC_CALLS(X) \
	X(lock_req, lttng_ust_pthread, pthread_mutex_lock_req, (pthread_mutex_t *mutex), mutex) \
	X(lock_acq, lttng_ust_pthread, pthread_mutex_lock_acq, \
	  (pthread_mutex_t *mutex, int status), mutex, status) \
	X(trylock, lttng_ust_pthread, pthread_mutex_trylock, \
	  (pthread_mutex_t *mutex, int status), mutex, status) \
	X(unlock, lttng_ust_pthread, pthread_mutex_unlock, \
	  (pthread_mutex_t *mutex, int status), mutex, status) \
	X(malloc, lttng_ust_libc, malloc, (size_t size, void *block), size, block) \
	X(free, lttng_ust_libc, free, (void *block), block) \
	X(calloc, lttng_ust_libc, calloc, \
	  (size_t count, size_t size, void *block), count, size, block) \
	X(realloc, lttng_ust_libc, realloc, \
	  (void *old, size_t size, void *block), old, size, block) \
	X(memalign, lttng_ust_libc, memalign, \
	  (size_t alignment, size_t size, void *block), alignment, size, block) \
	X(posix_memalign, lttng_ust_libc, posix_memalign, \
	  (void *block, size_t alignment, size_t size, int result), block, alignment, size, result)

#define CLASSIC_TRACEPOINTS(X) \
	CLASSIC_CALLS(X) \
	X(func_entry, lttng_ust_cyg_profile, func_entry) \
	X(func_exit, lttng_ust_cyg_profile, func_exit) \
	X(fast_func_entry, lttng_ust_cyg_profile_fast, func_entry) \
	X(fast_func_exit, lttng_ust_cyg_profile_fast, func_exit) \
	/* These are not classic events. Enabling one turns a mode on. */ \
	X(lock_wait, weft, lock_wait) \
	X(locks_contended, weft, locks_contended) \
	X(locks_all, weft, locks_all) \
	X(waits_on, weft, waits_on) \
	X(heap_auto, weft, heap_auto) \
	X(heap_sample, weft, heap_sample) \
	X(heap_exact, weft, heap_exact) \
	X(calls_profile, weft, calls_profile) \
	X(calls_tick, weft, calls_tick) \
	X(calls_trace, weft, calls_trace)
/* clang-format on */

#define CLASSIC_DECLARE(name, ...) \
	extern WEFT_SHARED struct lttng_ust_tracepoint weft_tracepoint_##name;
CLASSIC_TRACEPOINTS(CLASSIC_DECLARE)

/* Counts the probes, one for each event that each session records. Guard held, or muted. */
unsigned classic_count_probes(void);

/* Declares weft_classic_malloc(size, block, caller) and the like, which emit those events. */
#define CLASSIC_WITH_CALLER(...) (__VA_ARGS__, uintptr_t caller)
#define CLASSIC_DECLARE_EMIT(name, provider, event, parameters, ...) \
	WEFT_SHARED void weft_classic_##name CLASSIC_WITH_CALLER parameters;
CLASSIC_CALLS(CLASSIC_DECLARE_EMIT)

/* Identifies the one library whose hooks record weft's own events, so that a call counts once. */
extern WEFT_SHARED const void *weft_calls_recorder;

WEFT_SHARED void weft_classic_func_entry(void *function, void *call_site);
WEFT_SHARED void weft_classic_func_exit(void *function, void *call_site);
WEFT_SHARED void weft_classic_fast_func_entry(void *function, void *call_site);
WEFT_SHARED void weft_classic_fast_func_exit(void *function, void *call_site);
