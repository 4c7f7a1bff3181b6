/* One thread waits twice for one lock. Files say when each wait has begun, and when it may end. */
#define _GNU_SOURCE
#include "cases.h"

static pthread_mutex_t gate;
static _Atomic int rounds_begun, rounds_ended;

static void *wait_twice(void *unused)
{
	for (int round = 1; round <= 2; round++) {
		while (rounds_begun < round)
			sleep_ms(1);
		take_briefly(&gate);
		rounds_ended = round;
	}
	return unused;
}

static void hold(const char *begun, const char *may_end)
{
	pthread_mutex_lock(&gate);
	rounds_begun++;
	await_waiter(&gate);
	touch(begun);
	await_file(may_end);
	pthread_mutex_unlock(&gate);
	while (rounds_ended < rounds_begun)
		sleep_ms(1);
}

static long long now_ns(void)
{
	struct timespec time = in_ms(CLOCK_MONOTONIC, 0);

	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Prints a time that is longer than both waits together, and that leaves out the pause between. */
int main(void)
{
	long long began = now_ns();
	pthread_t waiter = start(wait_twice, NULL);

	hold("first", "end-first");

	long long paused = now_ns();

	sleep_ms(300);
	began += now_ns() - paused;
	hold("second", "end-second");
	join(waiter);
	printf("%lld\n", now_ns() - began);
	return 0;
}
