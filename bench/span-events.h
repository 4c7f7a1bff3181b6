// The LTTng provider of span-loop.c.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER loop

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "bench/span-events.h"

#if !defined(SPAN_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define SPAN_EVENTS_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(loop, begin, LTTNG_UST_TP_ARGS(long, id),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, id, id)))

LTTNG_UST_TRACEPOINT_EVENT(loop, end, LTTNG_UST_TP_ARGS(long, id),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, id, id)))

#endif

#include <lttng/tracepoint-event.h>
