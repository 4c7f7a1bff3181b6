/* The classic function events. */
#include "probes/provider.h"

#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER lttng_ust_cyg_profile
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "probes/cyg-profile.h"

#if !defined(PROBES_CYG_PROFILE_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define PROBES_CYG_PROFILE_H

#include <lttng/tracepoint.h>

/* clang-format off */
#define FUNCTION_EVENT(name) \
	LTTNG_UST_TRACEPOINT_EVENT(lttng_ust_cyg_profile, name, \
		LTTNG_UST_TP_ARGS(void *, func_addr, void *, call_site), \
		LTTNG_UST_TP_FIELDS( \
			lttng_ust_field_integer_hex(unsigned long, addr, (unsigned long)func_addr) \
			lttng_ust_field_integer_hex(unsigned long, call_site, \
				(unsigned long)call_site))) \
	LTTNG_UST_TRACEPOINT_LOGLEVEL(lttng_ust_cyg_profile, name, \
		LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_FUNCTION)

FUNCTION_EVENT(func_entry)
FUNCTION_EVENT(func_exit)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
