/* Creates the probes of the weft provider. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "probes/weft.h"
