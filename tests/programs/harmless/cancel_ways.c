// Cancels threads that wait for a mutex, that wait for a condition, and that cancel
// asynchronously. Each must end as cancelled, at the right place, and run its clean-up handler.
// allocates: 70001 x 1
#include "harmless.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static atomic_int started, cleaned;

static void unlock(void *unused)
{
	(void)unused;
	cleaned++;
	CHECK(pthread_mutex_unlock(&lock) == 0);
}

static void *wait_for_mutex(void *unused)
{
	(void)unused;
	started = 1;
	pthread_mutex_lock(&lock);
	unlock(NULL);
	for (;;)
		pause();
	return NULL;
}

static void *wait_for_condition(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&lock);
	pthread_cleanup_push(unlock, NULL);
	started = 1;
	for (;;)
		pthread_cond_wait(&never, &lock);
	pthread_cleanup_pop(0);
	return NULL;
}

// With -finstrument-functions, nearly all of the loop's time is spent in the hooks.
__attribute__((noinline)) static void step(void)
{
	started = 1;
}

static void *compute(void *unused)
{
	(void)unused;
	// NOLINTNEXTLINE(bugprone-*)
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;)
		step();
	return NULL;
}

static void cancel(void *(*routine)(void *))
{
	pthread_t thread;
	void *result;

	started = 0;
	if (routine == wait_for_mutex)
		pthread_mutex_lock(&lock);
	CHECK(pthread_create(&thread, NULL, routine, NULL) == 0);
	while (!started)
		usleep(100);
	if (routine != wait_for_mutex)
		pthread_mutex_lock(&lock);
	CHECK(pthread_cancel(thread) == 0);
	pthread_mutex_unlock(&lock);
	CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

int main(void)
{
	for (int i = 0; i < 30; i++) {
		cancel(compute);
		cancel(wait_for_mutex);
		cancel(wait_for_condition);
	}
	CHECK(cleaned == 60);
	leave_mark(70001);
	puts("ok");
}
