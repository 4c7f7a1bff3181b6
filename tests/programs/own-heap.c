/*
 * Uses whichever malloc() it is linked with. family() makes one block of each size from 1001 to
 * 1005, and frees them. leak() keeps 10 blocks of 2,000 bytes in a thread. With an argument,
 * churn() makes 1,000,000 short-lived blocks of 100 bytes.
 */
#include <pthread.h>
#include <stdlib.h>

#define OUTLINED __attribute__((noinline))

static void *volatile block;

static OUTLINED void family(void)
{
	void *aligned = NULL;

	block = malloc(1001);
	block = realloc(block, 1002);
	free(block);
	block = calloc(17, 59);
	free(block);
	if (posix_memalign(&aligned, 64, 1004) != 0)
		abort();
	free(block = aligned);
	block = aligned_alloc(1, 1005);
	free(block);
	block = NULL;
}

static OUTLINED void *leak(void *unused)
{
	for (int i = 0; i < 10; i++)
		block = malloc(2000);
	return unused;
}

static OUTLINED void churn(void)
{
	for (int i = 0; i < 1000000; i++) {
		block = malloc(100);
		free(block);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	(void)argv;
	family();
	if (argc > 1)
		churn();
	return pthread_create(&thread, NULL, leak, NULL) || pthread_join(thread, NULL);
}
