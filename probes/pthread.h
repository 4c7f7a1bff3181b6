/* The classic mutex events. */
#include "probes/provider.h"

#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER lttng_ust_pthread
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "probes/pthread.h"

#if !defined(PROBES_PTHREAD_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define PROBES_PTHREAD_H

#include <lttng/tracepoint.h>
#include <pthread.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(lttng_ust_pthread, pthread_mutex_lock_req,
	LTTNG_UST_TP_ARGS(pthread_mutex_t *, mutex, void *, ip),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer_hex(void *, mutex, mutex)
		lttng_ust_field_unused(ip)))

#define MUTEX_STATUS_EVENT(name) \
	LTTNG_UST_TRACEPOINT_EVENT(lttng_ust_pthread, name, \
		LTTNG_UST_TP_ARGS(pthread_mutex_t *, mutex, int, status, void *, ip), \
		LTTNG_UST_TP_FIELDS( \
			lttng_ust_field_integer_hex(void *, mutex, mutex) \
			lttng_ust_field_integer(int, status, status) \
			lttng_ust_field_unused(ip)))

MUTEX_STATUS_EVENT(pthread_mutex_lock_acq)
MUTEX_STATUS_EVENT(pthread_mutex_trylock)
MUTEX_STATUS_EVENT(pthread_mutex_unlock)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
