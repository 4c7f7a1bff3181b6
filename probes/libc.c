/* The ip context is the program's call, not a place in weft. */
#define LTTNG_UST_TP_IP_PARAM ip
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "probes/libc.h"
