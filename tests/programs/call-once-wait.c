/* Waits for a mutex as often as the argument says, and once for pthread_once(). */
#define _GNU_SOURCE
#include "cases.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t latecomer;

static void initialize(void);

static void *use(void *unused)
{
	pthread_once(&once, initialize);
	return unused;
}

static void initialize(void)
{
	latecomer = start_blocked(use, &once);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		pthread_mutex_lock(&mutex);

		pthread_t waiter = start_blocked(take_briefly, &mutex);

		pthread_mutex_unlock(&mutex);
		join(waiter);
	}
	use(NULL);
	join(latecomer);
	return 0;
}
