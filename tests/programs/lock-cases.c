/* Each case holds a lock in a different manner. Most make a single wait of at least 30 ms. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "cases.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t waiter;

static NOINLINE void unlock_last(void)
{
	pthread_mutex_lock(&lock); /* tail call */
	waiter = keep_waiting(&lock, HOLD_MS);
	pthread_mutex_unlock(&lock);
}

static void tail_call(void)
{
	unlock_last();
	join(waiter);
}

static NOINLINE void grab(void)
{
	CHECK(pthread_mutex_lock(&lock) == 0); /* grab */
}

static NOINLINE void drop(void)
{
	CHECK(pthread_mutex_unlock(&lock) == 0);
}

static void helpers(void)
{
	grab();
	waiter = keep_waiting(&lock, HOLD_MS);
	drop();
	join(waiter);
}

static NOINLINE void drop_last(void)
{
	pthread_mutex_unlock(&lock);
}

static NOINLINE void close_up(void)
{
	drop_last();
	KEEP_FRAME();
}

static void tail_called_helper(void)
{
	grab();
	waiter = keep_waiting(&lock, HOLD_MS);
	close_up();
	join(waiter);
}

static void out_of_order(void)
{
	static pthread_mutex_t other = PTHREAD_MUTEX_INITIALIZER;

	CHECK(pthread_mutex_trylock(&lock) == 0); /* first of two */
	pthread_mutex_lock(&other);
	waiter = keep_waiting(&lock, HOLD_MS);
	drop();
	pthread_mutex_unlock(&other);
	join(waiter);
}

static void recursive(void)
{
	static pthread_mutex_t nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

	pthread_mutex_lock(&nested); /* outermost */
	pthread_mutex_lock(&nested);
	waiter = keep_waiting(&nested, HOLD_MS);
	pthread_mutex_unlock(&nested);
	usleep(1000);
	pthread_mutex_unlock(&nested);
	join(waiter);
}

static void own_mutex(void)
{
	static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

	CHECK(pthread_mutex_lock(&checked) == 0);
	CHECK(pthread_mutex_lock(&checked) == EDEADLK);
	CHECK(pthread_mutex_trylock(&checked) == EBUSY && pthread_mutex_unlock(&checked) == 0);
}

static void *give_up(void *unused)
{
	struct timespec deadline;

	(void)unused;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += (deadline.tv_nsec + 200000000) / 1000000000;
	deadline.tv_nsec = (deadline.tv_nsec + 200000000) % 1000000000;
	CHECK(pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
	return NULL;
}

static void time_out(void)
{
	CHECK(pthread_mutex_timedlock(&lock, &(struct timespec){ 0 }) == 0); /* outlasts */
	join(start(give_up, NULL));
	pthread_mutex_unlock(&lock);
}

static atomic_bool signalled;

/* Waits for the thread that then idles on the condition, and keeps it idle ten times as long. */
static void *wake_later(void *unused)
{
	(void)unused;
	take_briefly(&lock);
	usleep(10 * HOLD_MS * 1000);
	pthread_mutex_lock(&lock);
	signalled = 1;
	pthread_mutex_unlock(&lock);
	/* With the mutex still held, the woken thread might have to wait for it. */
	pthread_cond_signal(&changed);
	return NULL;
}

static NOINLINE void hold_then_idle(void)
{
	pthread_mutex_lock(&lock); /* before idling */
	waiter = start(wake_later, NULL);
	await_waiter(&lock);
	usleep(HOLD_MS * 1000);
	while (!signalled)
		pthread_cond_wait(&changed, &lock); /* retakes */
	join(waiter);
	/* A condition wait leaves the mutex marked, so the mark says nothing of this waiter. */
	waiter = start_blocked(take_briefly, &lock);
	pthread_mutex_unlock(&lock);
	KEEP_FRAME();
}

static void condition(void)
{
	hold_then_idle();
	join(waiter);
}

static void *idle_for_ever(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&lock); /* last hold */
	signalled = 1;
	await_waiter(&lock);
	usleep(HOLD_MS * 1000);
	for (;;)
		pthread_cond_wait(&changed, &lock);
}

static void endless_condition(void)
{
	start(idle_for_ever, NULL);
	while (!signalled)
		usleep(100);
	take_briefly(&lock);
}

static NOINLINE void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		helpers();
	KEEP_FRAME();
}

static void deep(void)
{
	descend(500);
}

static void on_signal(int number)
{
	(void)number;
	tail_call();
	KEEP_FRAME();
}

static void in_handler(void)
{
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL) == 0);
	CHECK(raise(SIGUSR1) == 0);
}

static void forked(void)
{
	pid_t child = fork();
	int status;

	tail_call();
	if (child == 0)
		exit(0);
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void places(void)
{
	static struct {
		char before[64];
		pthread_mutex_t lock;
	} queue = { .lock = PTHREAD_MUTEX_INITIALIZER };
	pthread_mutex_t *on_heap = malloc(sizeof(pthread_mutex_t));
	pthread_mutex_t *locks[] = { &lock, &queue.lock, on_heap };

	CHECK(pthread_mutex_init(on_heap, NULL) == 0); /* initializes */
	printf("%p\n", (void *)on_heap);
	/* Each lock gets one more wait than the one before. */
	for (int i = 0; i < 3; i++) {
		for (int round = 0; round <= i; round++) {
			pthread_mutex_lock(locks[i]);
			waiter = keep_waiting(locks[i], 100);
			pthread_mutex_unlock(locks[i]);
			join(waiter);
		}
	}
	free(on_heap);
}

/* Loads two plugins one after the other, by relative names, so that they share their addresses. */
static void plugins(void)
{
	static const char *const names[] = { "./first.so", "./second.so" };
	void (*functions[2])(pthread_mutex_t *);

	for (int i = 0; i < 2; i++) {
		void *plugin = dlopen(names[i], RTLD_NOW);

		CHECK(plugin && (functions[i] = dlsym(plugin, "enter")));
		functions[i](&lock);
		CHECK(dlclose(plugin) == 0);
	}
	CHECK(functions[0] == functions[1]);
}

static void odd_name(void)
{
	CHECK(pthread_setname_np(pthread_self(), "\033[31m\n\xff\xc3\xa9") == 0);
	tail_call();
}

static void *hammer(void *counter)
{
	for (int i = 0; i < 300000; i++) {
		pthread_mutex_lock(&lock);
		for (int j = 0; j < 50; j++)
			++*(volatile long *)counter;
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void hot(void)
{
	pthread_t threads[4];
	long counter = 0;

	/* This makes one wait even if the threads happen to run one after another. */
	pthread_mutex_lock(&lock);
	for (int i = 0; i < 4; i++)
		threads[i] = start(hammer, &counter);
	await_waiter(&lock);
	pthread_mutex_unlock(&lock);
	for (int i = 0; i < 4; i++)
		join(threads[i]);
	CHECK(counter == 4 * 300000 * 50);
}

/* burst() makes one thread wait exactly 2,000 times, as fast as it can. */
static atomic_int turn;

static void *wait_often(void *unused)
{
	(void)unused;
	for (int i = 0; i < 2000; i++) {
		while (turn != 2 * i + 1)
			sched_yield();
		take_briefly(&lock);
		turn++;
	}
	return NULL;
}

static void burst(void)
{
	waiter = start(wait_often, NULL);
	for (int i = 0; i < 2000; i++) {
		while (turn != 2 * i)
			sched_yield();
		pthread_mutex_lock(&lock);
		turn++;
		while (__atomic_load_n(&lock.__data.__lock, __ATOMIC_RELAXED) != 2)
			sched_yield();
		pthread_mutex_unlock(&lock);
	}
	join(waiter);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(tail_call),    CASE(helpers),    CASE(tail_called_helper),
		CASE(out_of_order), CASE(recursive),  CASE(own_mutex),
		CASE(time_out),     CASE(condition),  CASE(endless_condition),
		CASE(deep),         CASE(in_handler), CASE(forked),
		CASE(places),       CASE(plugins),    CASE(odd_name),
		CASE(hot),          CASE(burst),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
