// Waits on a CLOCK_MONOTONIC condition variable, first until a timeout and then for a signal.
// Forwarding to the GLIBC_2.2.5 pthread_cond symbols loses the clock; the wait must not end early.
#include "harmless.h"

#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond;
static int ready;

static long long now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void *announce(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&lock);
	ready = 1;
	pthread_cond_signal(&cond);
	pthread_mutex_unlock(&lock);
	return NULL;
}

int main(void)
{
	long long end = now_ns() + 50000000;
	struct timespec deadline = { end / 1000000000, end % 1000000000 };
	pthread_condattr_t attr;
	pthread_t thread;
	int result;

	pthread_condattr_init(&attr);
	CHECK(pthread_condattr_setclock(&attr, CLOCK_MONOTONIC) == 0);
	CHECK(pthread_cond_init(&cond, &attr) == 0);
	pthread_mutex_lock(&lock);
	do
		result = pthread_cond_timedwait(&cond, &lock, &deadline);
	while (result == 0);
	CHECK(result == ETIMEDOUT && now_ns() >= end);

	CHECK(pthread_create(&thread, NULL, announce, NULL) == 0);
	while (!ready)
		CHECK(pthread_cond_wait(&cond, &lock) == 0);
	pthread_mutex_unlock(&lock);
	CHECK(pthread_join(thread, NULL) == 0 && pthread_cond_destroy(&cond) == 0);
	puts("ok");
}
