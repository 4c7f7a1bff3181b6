/* Usage: span-loop COUNT. Emits the two events of that many spans, slowly enough to lose none. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/span-events.h"

#include <unistd.h>

#include "bench/workload.h"

#define SPANS_PER_PAUSE 2000

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: span-loop COUNT");

	long count = number_parse(argv[1]);

	for (long id = 0; id < count; id++) {
		lttng_ust_tracepoint(loop, begin, id);
		lttng_ust_tracepoint(loop, end, id);
		if (id % SPANS_PER_PAUSE == 0)
			usleep(1000);
	}
	return 0;
}
