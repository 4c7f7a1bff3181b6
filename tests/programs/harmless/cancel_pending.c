// A thread with a cancellation request pending allocates, locks and calls functions many times.
// None of those is a cancellation point, so it must get as far as pthread_testcancel.
#include "harmless.h"

enum {
	ROUNDS = 40000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int completed;

static void one_round(void)
{
	free(malloc(100));
	pthread_mutex_lock(&lock);
	completed++;
	pthread_mutex_unlock(&lock);
}

static void *work(void *unused)
{
	(void)unused;
	pthread_cancel(pthread_self());
	for (int i = 0; i < ROUNDS; i++)
		one_round();
	pthread_testcancel();
	return NULL;
}

int main(void)
{
	pthread_t thread;
	void *result;

	CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
	CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
	if (completed != ROUNDS)
		errx(1, "cancelled after %d of %d rounds", completed, ROUNDS);
	puts("ok");
}
