// Recurses 100,000 calls deep on a stack with ample room, and allocates at the bottom.
// Every frame must return to its caller with the right sum.
// allocates: 70001 x 1
#include "harmless.h"

enum {
	DEPTH = 100000
};

__attribute__((noinline)) static long long sum_down(int n)
{
	volatile int mine = n;

	if (n == 0) {
		free(malloc(70001));
		return 0;
	}
	long long below = sum_down(n - 1);
	return below + mine;
}

static void *work(void *unused)
{
	(void)unused;
	CHECK(sum_down(DEPTH) == DEPTH * (DEPTH + 1LL) / 2);
	return NULL;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	CHECK(pthread_attr_setstacksize(&attr, 64 << 20) == 0);
	CHECK(pthread_create(&thread, &attr, work, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	puts("ok");
}
