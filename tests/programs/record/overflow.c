/*
 * Usage: overflow STEP...
 * ring, stacks, threads, orders and launches each ask more of a table than the arena itself holds.
 * fork has a child do the remaining steps. await-NAME makes NAME.ready, and waits for NAME.go.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define RING_WAITS 400000
#define STACKS 8000
#define STACK_DEPTH 120
#define THREADS 4400
#define THREAD_STACK_SIZE (64 << 10)
#define LAUNCHES 1000
#define OUTER_LOCKS 4
#define INNER_LOCKS 9000

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t outer_locks[OUTER_LOCKS];
static pthread_mutex_t inner_locks[INNER_LOCKS];
static pthread_barrier_t all_started;
static int threads_running;
static volatile int turns[2];

/* The lock is never free, and the deadline has passed. */
static void time_out(void)
{
	pthread_mutex_timedlock(&the_lock, &(struct timespec){ .tv_sec = -1 });
}

static void descend(unsigned path, int depth);

__attribute__((noinline)) static void turn_left(unsigned path, int depth)
{
	descend(path, depth);
	turns[0]++;
}

__attribute__((noinline)) static void turn_right(unsigned path, int depth)
{
	descend(path, depth);
	turns[1]++;
}

/* Each path is a different stack. */
static void descend(unsigned path, int depth)
{
	if (depth == 0)
		time_out();
	else if (path % 2)
		turn_left(path / 2, depth - 1);
	else
		turn_right(path / 2, depth - 1);
}

static void *wait_and_stay(void *unused)
{
	time_out();
	__atomic_add_fetch(&threads_running, 1, __ATOMIC_SEQ_CST);
	pthread_barrier_wait(&all_started);
	return unused;
}

/* Waits until so many threads are running first. */
static int count_mappings(int threads)
{
	while (__atomic_load_n(&threads_running, __ATOMIC_SEQ_CST) < threads)
		usleep(1000);

	FILE *maps = fopen("/proc/self/maps", "r");
	int count = 0;

	for (int character; (character = getc(maps)) != EOF;)
		count += character == '\n';
	fclose(maps);
	return count;
}

/* It prints how many mappings the last 200 threads have added. */
static int start_threads(void)
{
	static pthread_t threads[THREADS];
	pthread_attr_t small;
	int mappings = 0;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK_SIZE);
	pthread_barrier_init(&all_started, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++) {
		if (i == THREADS - 200)
			mappings = count_mappings(i);
		if (pthread_create(&threads[i], &small, wait_and_stay, NULL) != 0)
			return fputs("cannot start enough threads\n", stderr), 1;
	}
	printf("%d\n", count_mappings(THREADS) - mappings);
	pthread_barrier_wait(&all_started);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static void *lock_both(void *pair)
{
	pthread_mutex_t **locks = pair;

	pthread_mutex_lock(locks[0]);
	pthread_mutex_lock(locks[1]);
	pthread_mutex_unlock(locks[1]);
	pthread_mutex_unlock(locks[0]);
	return NULL;
}

/* Only the very last pair is also taken in the opposite order. */
static void take_in_order(void)
{
	pthread_mutex_t *inverted[] = { &inner_locks[INNER_LOCKS - 1],
					&outer_locks[OUTER_LOCKS - 1] };
	pthread_t thread;

	for (int i = 0; i < OUTER_LOCKS * INNER_LOCKS; i++)
		lock_both((pthread_mutex_t *[]){ &outer_locks[i / INNER_LOCKS],
						 &inner_locks[i % INNER_LOCKS] });
	pthread_create(&thread, NULL, lock_both, inverted);
	pthread_join(thread, NULL);
}

static void await(const char *name)
{
	char path[100];

	snprintf(path, sizeof path, "%s.ready", name);
	fclose(fopen(path, "w"));
	snprintf(path, sizeof path, "%s.go", name);
	while (access(path, F_OK) != 0)
		usleep(10000);
}

static void continue_in_child(void)
{
	int status = 0;

	if (fork() == 0)
		return;
	wait(&status);
	exit(status != 0);
}

static int take_step(const char *step)
{
	int status = 0;

	if (strcmp(step, "orders") == 0)
		return take_in_order(), 0;
	if (strcmp(step, "fork") == 0)
		return continue_in_child(), 0;
	if (strncmp(step, "await-", strlen("await-")) == 0)
		return await(step + strlen("await-")), 0;
	pthread_mutex_lock(&the_lock);
	if (strcmp(step, "ring") == 0) {
		for (int i = 0; i < RING_WAITS; i++)
			time_out();
	} else if (strcmp(step, "stacks") == 0) {
		for (unsigned i = 0; i < STACKS; i++)
			descend(i, STACK_DEPTH);
	} else if (strcmp(step, "launches") == 0) {
		for (int i = 0; i < LAUNCHES; i++)
			execl("./absent", "absent", NULL);
	} else {
		status = strcmp(step, "threads") == 0 ? start_threads() : 2;
	}
	pthread_mutex_unlock(&the_lock);
	return status;
}

int main(int argc, char **argv)
{
	int status = 0;

	for (int i = 1; i < argc && !status; i++)
		status = take_step(argv[i]);
	return status;
}
