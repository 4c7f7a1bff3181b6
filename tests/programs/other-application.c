/* Another application in the session. Some of its events are too large for a 4 KiB sub-buffer. */
#include <lttng/tracef.h>

int main(void)
{
	for (int i = 0; i < 1000; i++)
		lttng_ust_tracef("%*d", i % 10 == 5 ? 5000 : 100, i);
}
