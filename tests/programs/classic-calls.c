/*
 * Makes each call that has a classic event, in a fixed order. Built with -no-pie, -fno-builtin and
 * -finstrument-functions, so that its own addresses are the same in every run.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>

#include "script.h"

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static NOINLINE void use_mutex(void)
{
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	CHECK(pthread_mutex_lock(&lock) == 0);
	CHECK(pthread_mutex_lock(&lock) == EDEADLK);
	CHECK(pthread_mutex_trylock(&lock) == EBUSY);
	CHECK(pthread_cond_timedwait(&never, &lock, &(struct timespec){ 0 }) == ETIMEDOUT);
	CHECK(pthread_mutex_unlock(&lock) == 0);
	CHECK(pthread_mutex_unlock(&lock) == EPERM);
	CHECK(pthread_mutex_trylock(&lock) == 0);
	CHECK(pthread_mutex_unlock(&lock) == 0);
}

static NOINLINE void use_heap(void)
{
	void *block = malloc(101);

	CHECK((block = realloc(block, 200002)));
	CHECK((block = reallocarray(block, 3, 103)));
	free(block);
	free(NULL);
	free(calloc(4, 104));
	free(memalign(64, 105));
	CHECK(posix_memalign(&block, 128, 106) == 0);
	free(block);
	block = NULL;
	CHECK(posix_memalign(&block, 3, 107) == EINVAL);
}

/* The stock helper misses these. */
static NOINLINE void use_aligned(void)
{
	free(aligned_alloc(64, 70016));
	free(valloc(70002));
	free(pvalloc(70003));
}

int main(int argc, char **argv)
{
	(void)argv;
	pass_gate();
	use_mutex();
	use_heap();
	if (argc > 1)
		use_aligned();
	return 0;
}
