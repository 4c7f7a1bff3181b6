// Starts thousands of short threads, more than any fixed table holds. The first 5,000 do nothing,
// so that a tracer meets them only as they exit. Each of the next 5,000 waits for a lock.
// allocates: 70001 x 1
#include "harmless.h"

static void *work(void *must_wait)
{
	if (must_wait)
		wait_once();
	return NULL;
}

int main(void)
{
	pthread_t threads[20];

	for (int round = 0; round < 500; round++) {
		for (int i = 0; i < COUNT(threads); i++)
			CHECK(pthread_create(&threads[i], NULL, work,
					     round < 250 ? NULL : threads) == 0);
		for (int i = 0; i < COUNT(threads); i++)
			CHECK(pthread_join(threads[i], NULL) == 0);
	}
	leave_mark(70001);
	puts("ok");
}
