/*
 * Usage: pauses. Wakes up often, until SIGTERM. At SIGUSR1 it prints the milliseconds of its
 * longest pause since the last time. At SIGUSR2 it prints the nanoseconds that a lock and an
 * allocation take.
 *
 * It has one thread, so that is the one which weft borrows.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "bench/workload.h"

#define SLEEP_NS 500000
#define OPERATIONS 5000000

static double time_operations(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	long long began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (long i = 0; i < OPERATIONS; i++) {
		/* This is volatile, or the compiler removes the pair. */
		void *volatile block = malloc(64);

		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
		free(block);
	}
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) / OPERATIONS;
}

int main(void)
{
	long long longest_ns = 0;
	sigset_t requests;

	sigemptyset(&requests);
	sigaddset(&requests, SIGUSR1);
	sigaddset(&requests, SIGUSR2);
	sigaddset(&requests, SIGTERM);
	sigprocmask(SIG_BLOCK, &requests, NULL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	setlinebuf(stdout);
	puts("ready");
	for (;;) {
		long long began = clock_ns(CLOCK_MONOTONIC);
		int request = sigtimedwait(&requests, NULL, &(struct timespec){ 0, SLEEP_NS });
		long long pause_ns = clock_ns(CLOCK_MONOTONIC) - began - SLEEP_NS;

		longest_ns = pause_ns > longest_ns ? pause_ns : longest_ns;
		if (request == SIGTERM)
			return 0;
		if (request == SIGUSR2)
			printf("%f\n", time_operations());
		if (request == SIGUSR1) {
			printf("%f\n", (double)longest_ns / 1e6);
			longest_ns = 0;
		}
	}
}
