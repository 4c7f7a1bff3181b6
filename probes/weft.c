#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "probes/weft.h"
