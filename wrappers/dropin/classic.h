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
#define CLASSIC_TRACEPOINTS(X) \
	X(lock_req, lttng_ust_pthread, pthread_mutex_lock_req) \
	X(lock_acq, lttng_ust_pthread, pthread_mutex_lock_acq) \
	X(trylock, lttng_ust_pthread, pthread_mutex_trylock) \
	X(unlock, lttng_ust_pthread, pthread_mutex_unlock) \
	X(malloc, lttng_ust_libc, malloc) \
	X(free, lttng_ust_libc, free) \
	X(calloc, lttng_ust_libc, calloc) \
	X(realloc, lttng_ust_libc, realloc) \
	X(memalign, lttng_ust_libc, memalign) \
	X(posix_memalign, lttng_ust_libc, posix_memalign) \
	X(func_entry, lttng_ust_cyg_profile, func_entry) \
	X(func_exit, lttng_ust_cyg_profile, func_exit) \
	X(fast_func_entry, lttng_ust_cyg_profile_fast, func_entry) \
	X(fast_func_exit, lttng_ust_cyg_profile_fast, func_exit) \
	/* These are not classic events. Enabling one turns a mode on. */ \
	X(lock_wait, weft, lock_wait) \
	X(locks_contended, weft, locks_contended) \
	X(locks_all, weft, locks_all) \
	X(heap_auto, weft, heap_auto) \
	X(heap_sample, weft, heap_sample) \
	X(heap_exact, weft, heap_exact) \
	X(calls_profile, weft, calls_profile) \
	X(calls_tick, weft, calls_tick) \
	X(calls_trace, weft, calls_trace)
/* clang-format on */

#define CLASSIC_DECLARE(name, provider, event) \
	extern WEFT_SHARED struct lttng_ust_tracepoint weft_tracepoint_##name;
CLASSIC_TRACEPOINTS(CLASSIC_DECLARE)
#undef CLASSIC_DECLARE

/*
 * Counts the probes on these tracepoints. A session attaches one to each event that it records. The
 * caller must hold the guard or be muted.
 */
unsigned classic_count_probes(void);

WEFT_SHARED void weft_classic_lock_req(pthread_mutex_t *mutex, uintptr_t caller);
WEFT_SHARED void weft_classic_lock_acq(pthread_mutex_t *mutex, int status, uintptr_t caller);
WEFT_SHARED void weft_classic_trylock(pthread_mutex_t *mutex, int status, uintptr_t caller);
WEFT_SHARED void weft_classic_unlock(pthread_mutex_t *mutex, int status, uintptr_t caller);

WEFT_SHARED void weft_classic_malloc(size_t size, void *block, uintptr_t caller);
WEFT_SHARED void weft_classic_free(void *block, uintptr_t caller);
WEFT_SHARED void weft_classic_calloc(size_t count, size_t size, void *block, uintptr_t caller);
WEFT_SHARED void weft_classic_realloc(void *old, size_t size, void *block, uintptr_t caller);
WEFT_SHARED void weft_classic_memalign(size_t alignment, size_t size, void *block,
				       uintptr_t caller);
WEFT_SHARED void weft_classic_posix_memalign(void *block, size_t alignment, size_t size, int result,
					     uintptr_t caller);

/* Identifies the one library whose hooks record weft's own events, so that a call counts once. */
extern WEFT_SHARED const void *weft_calls_recorder;

WEFT_SHARED void weft_classic_func_entry(void *function, void *call_site);
WEFT_SHARED void weft_classic_func_exit(void *function, void *call_site);
WEFT_SHARED void weft_classic_fast_func_entry(void *function, void *call_site);
WEFT_SHARED void weft_classic_fast_func_exit(void *function, void *call_site);
