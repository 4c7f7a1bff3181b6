/* A part of shop.c. A file that defines tracepoints cannot also use lttng_ust_tracef(). */
#include <lttng/tracef.h>

void log_message(int round);

/* A long message makes vasprintf() grow its buffer. */
void log_message(int round)
{
	lttng_ust_tracef("round %*d", round * 10, round);
}
