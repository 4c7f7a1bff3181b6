/* Logs through LTTng in each way, and allocates and frees one block, in each of 100 rounds. */
#include "harmless/own_tracepoints.h"

#include <lttng/tracef.h>
#include <lttng/tracelog.h>

#include "script.h"

int main(void)
{
	for (int i = 0; i < 100; i++) {
		/* A long message makes vasprintf grow its buffer. */
		lttng_ust_tracef("round %*d", i * 10, i);
		lttng_ust_tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_INFO, "round %d", i);
		lttng_ust_tracepoint(own, step, i);

		void *volatile block = malloc(70001);

		free(block);
	}
	return 0;
}
