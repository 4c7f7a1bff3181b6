/* Defines the tracepoints of own_tracepoints.h, in a program or as a library. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "harmless/own_tracepoints.h"
