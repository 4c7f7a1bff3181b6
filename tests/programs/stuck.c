/* Ten waits that end, then three that never do. Makes the file "stuck" once all three wait. */
#include "script.h"

#define STUCK_THREADS 3

static pthread_mutex_t passing_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t stuck_lock = PTHREAD_MUTEX_INITIALIZER;

static void *wait_for_ever(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&stuck_lock); /* for ever */
	abort();
}

static NOINLINE void never_let_go(void)
{
	pthread_mutex_lock(&stuck_lock); /* keeps */
	for (int i = 0; i < STUCK_THREADS; i++) {
		/* Clears the mark to see the next waiter set it. No thread is ever woken. */
		__atomic_store_n(&stuck_lock.__data.__lock, 1, __ATOMIC_RELAXED);
		start(wait_for_ever, NULL);
		await_waiter(&stuck_lock);
		usleep(20000);
	}
	touch("stuck");
	for (;;)
		pause();
}

int main(void)
{
	for (int i = 0; i < 10; i++) {
		pthread_mutex_lock(&passing_lock);

		pthread_t waiter = keep_waiting(&passing_lock, 1);

		pthread_mutex_unlock(&passing_lock);
		join(waiter);
	}
	never_let_go();
}
