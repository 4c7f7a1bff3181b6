/* keep_lock() makes exactly one wait, of at least 50 ms, for each of argv[1] rounds (1). */
#include "script.h"

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER; /* defined */

static inline __attribute__((always_inline)) void want_lock(void)
{
	pthread_mutex_lock(&the_lock); /* waits */
	pthread_mutex_unlock(&the_lock);
}

static void *waiter(void *unused)
{
	(void)unused;
	want_lock(); /* inlines */
	return NULL;
}

static NOINLINE void keep_lock(void)
{
	pthread_mutex_lock(&the_lock); /* holds */

	pthread_t thread = start(waiter, NULL);

	await_waiter(&the_lock);
	usleep(50000);
	pthread_mutex_unlock(&the_lock);
	join(thread);
}

int main(int argc, char **argv)
{
	pass_gate();
	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1; round > 0; round--)
		keep_lock(); /* calls */
	return 0;
}
