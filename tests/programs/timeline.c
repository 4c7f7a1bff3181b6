/* Cases whose calls, waits and allocations are all known. Do not instrument the headers. */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/mman.h>

#include "burn.h"
#include "cases.h"

#define DEPTH 100000
#define STEPS 100000
#define BLOCK_SIZE 1234
#define SPIKE_SIZE 5000000

/* Process-shared locks are swept three seconds late. */
#define BEYOND_SWEEP_MS 3500

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

static NOINLINE void prepare(void)
{
	KEEP_FRAME();
}

static inline __attribute__((always_inline)) void look_up(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex); /* waits */
	pthread_mutex_unlock(mutex);
}

static NOINLINE void *serve(void *mutex)
{
	prepare();
	block = malloc(BLOCK_SIZE); /* allocates */
	look_up(mutex);             /* inlines */
	free(block);
	prepare();
	return NULL;
}

static void *reader(void *mutex)
{
	name_thread("reader");
	serve(mutex);
	KEEP_FRAME();
	return NULL;
}

static NOINLINE void compact(void)
{
	pthread_mutex_lock(&cache_lock); /* holds */

	pthread_t thread = start_blocked(reader, &cache_lock);

	pthread_mutex_unlock(&cache_lock);
	join(thread);
}

static NOINLINE void spike(void)
{
	block = malloc(SPIKE_SIZE);
	free(block);
	block = malloc(BLOCK_SIZE);
}

static NOINLINE void compute(void)
{
	BURN(100);
}

static NOINLINE void descend(int levels)
{
	if (levels > 1)
		descend(levels - 1);
	KEEP_FRAME();
}

static void recurse(void)
{
	descend(DEPTH);
}

static void *run(void *unused)
{
	for (int step = 0; step < STEPS; step++)
		prepare();
	return unused;
}

static void many_calls(void)
{
	pthread_t other = start(run, NULL);

	run(NULL);
	join(other);
}

static NOINLINE void share(void)
{
	pthread_mutex_t *mutex = mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	CHECK(mutex != MAP_FAILED);
	pthread_mutex_init(mutex, &attributes); /* initializes */
	pthread_mutex_lock(mutex);              /* shares */

	pid_t child = fork();

	if (child == 0) {
		serve(mutex);
		_exit(0);
	}
	await_sleepers_in(child, mutex, sizeof *mutex, 1);
	sleep_ms(HOLD_MS);
	pthread_mutex_unlock(mutex);
	reap(child);
	KEEP_FRAME();
}

static void linger(void)
{
	sleep_ms(BEYOND_SWEEP_MS);
	prepare();
}

static NOINLINE void die(void)
{
	pthread_mutex_lock(&cache_lock);
	start_blocked(reader, &cache_lock);
	raise(SIGKILL);
}

static void odd_name(void)
{
	name_thread("\033[2J\xff\n");
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(compact), CASE(spike),      CASE(compute),
					   CASE(recurse), CASE(many_calls), CASE(share),
					   CASE(linger),  CASE(die),        CASE(odd_name) };

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
