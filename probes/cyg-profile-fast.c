/* The ip context is the program's function, not a place in weft. */
#define LTTNG_UST_TP_IP_PARAM func_addr
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "probes/cyg-profile-fast.h"
