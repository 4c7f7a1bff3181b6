// Has LTTng tracepoints of its own, which it hits 100 times each in main, a thread and a child.
// Between steps 0 and 99 each of them allocates once, and locks nothing.
// build: -llttng-ust -llttng-ust-common
// allocates: 70001 x 3
#include "harmless.h"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "own_tracepoints.h"

static void take_steps(int unused)
{
	(void)unused;
	for (int i = 0; i < 100; i++) {
		lttng_ust_tracepoint(own, step, i);
		if (i == 50)
			free(malloc(70001));
	}
}

static void *run(void *unused)
{
	(void)unused;
	take_steps(0);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	take_steps(0);
	CHECK(pthread_create(&thread, NULL, run, NULL) == 0 && pthread_join(thread, NULL) == 0);
	in_children(take_steps, 1, 0);
	puts("ok");
}
