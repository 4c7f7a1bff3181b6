/*
 * Threads whose time is known by construction. Each case prints what its own clock measured, as
 * lines of a name and a figure. Times are in nanoseconds.
 */
#define _GNU_SOURCE
#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <threads.h>

#include "burn.h"
#include "cases.h"

#define WORKERS 4
#define BURSTS 4

static long now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Returns for how long the calling thread has waited for a CPU. */
static long own_runnable_ns(void)
{
	FILE *counters = fopen("/proc/thread-self/schedstat", "re");
	long runnable;

	CHECK(counters && fscanf(counters, "%*s %ld", &runnable) == 1 && fclose(counters) == 0);
	return runnable;
}

#define TIMED(total, call)                 \
	do {                               \
		long began = now_ns();     \
                                           \
		call;                      \
		total += now_ns() - began; \
	} while (0)

/* The two waits of a worker are both on conditions, and -D can swap their functions' names. */
#ifndef AWAIT_JOB
#define AWAIT_JOB await_job
#define AWAIT_ROW await_row
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER, row_is_free = PTHREAD_COND_INITIALIZER;
static int jobs;
static bool is_endless, is_closed, row_is_taken;
static atomic_int served;
static atomic_long row_ns, flush_ns, request_ns, runnable_ns;

static NOINLINE bool AWAIT_JOB(void)
{
	pthread_mutex_lock(&mutex);
	while (!jobs && !is_closed)
		pthread_cond_wait(&has_job, &mutex);

	bool got_one = jobs > 0;

	jobs -= got_one;
	pthread_mutex_unlock(&mutex);
	return got_one;
}

static NOINLINE void AWAIT_ROW(void)
{
	pthread_mutex_lock(&mutex);
	while (row_is_taken)
		pthread_cond_wait(&row_is_free, &mutex); /* row wait */
	row_is_taken = true;
	pthread_mutex_unlock(&mutex);
}

static NOINLINE void release_row(void)
{
	pthread_mutex_lock(&mutex);
	row_is_taken = false;
	pthread_cond_signal(&row_is_free);
	pthread_mutex_unlock(&mutex);
	KEEP_FRAME();
}

static NOINLINE void flush_row(void)
{
	usleep(20000); /* flush */
	KEEP_FRAME();
}

static NOINLINE void handle_request(void)
{
	TIMED(row_ns, AWAIT_ROW());
	TIMED(flush_ns, flush_row());
	release_row();
	served++;
}

static NOINLINE void serve(void)
{
	while (AWAIT_JOB())
		TIMED(request_ns, handle_request());
	runnable_ns += own_runnable_ns();
}

/* Sends each worker a request at once, and then leaves them without work for much longer. */
static NOINLINE void send_requests(void)
{
	for (int burst = 1; is_endless ? access("stop", F_OK) != 0 : burst <= BURSTS; burst++) {
		pthread_mutex_lock(&mutex);
		jobs += WORKERS;
		pthread_mutex_unlock(&mutex);
		/* With the mutex still held, the workers might have to wait for it. */
		pthread_cond_broadcast(&has_job);
		for (int left = 15; left; left -= served == burst * WORKERS)
			sleep_ms(10);
		if (is_endless)
			touch("served");
	}
	pthread_mutex_lock(&mutex);
	is_closed = true;
	pthread_mutex_unlock(&mutex);
	pthread_cond_broadcast(&has_job);
}

/* Like many servers, this one starts all of its threads through one function. */
static void *run_role(void *role)
{
	((void (*)(void))role)();
	return NULL;
}

static void server(void)
{
	pthread_t threads[WORKERS + 1];

	for (int i = 0; i <= WORKERS; i++)
		threads[i] = start(run_role, i < WORKERS ? (void *)serve : (void *)send_requests);
	while (!__atomic_load_n(&is_closed, __ATOMIC_RELAXED))
		sleep_ms(20);
	for (int i = 0; i <= WORKERS; i++)
		join(threads[i]);
	/* This brief loop is shallower than the one in which the main thread spent its life. */
	for (int i = 0; i < 2; i++)
		usleep(100);
	printf("row %ld\nflush %ld\nrequest %ld\nrunnable %ld\n", row_ns, flush_ns, request_ns,
	       runnable_ns);
}

/* Serves until there is a file "stop". */
static void endless_server(void)
{
	is_endless = true;
	server();
}

static NOINLINE void compute(void)
{
	BURN(50);
}

/* The handler makes no call that weft wraps, so only CPU samples can show it. */
static void event_loop(void)
{
	for (int i = 0; i < 6; i++) {
		poll(NULL, 0, 20);
		compute();
	}
}

static NOINLINE void read_input(void)
{
	char byte;

	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
}

static void one_read(void)
{
	long read_ns = 0;

	touch("reading");
	TIMED(read_ns, read_input());
	printf("read %ld\nrunnable %ld\n", read_ns, own_runnable_ns());
}

static atomic_bool should_stop;
static atomic_uint turns;

/* The wait for the row is the only one of this loop, as the GIL is for a thread of Python. */
static void *take_turns(void *unused)
{
	static atomic_int queued;

	while (!should_stop) {
		queued++;
		AWAIT_ROW();
		queued--;
		/* Threads that share one CPU could otherwise each find the row free. */
		while (queued < 2 && !should_stop)
			sched_yield();

		unsigned turn = ++turns;

		BURN(2);
		release_row();
		/* Otherwise this thread could take the row again before another has woken up. */
		while (turns == turn && !should_stop)
			sched_yield();
	}
	return unused;
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static void *nap_holding(void *unused)
{
	pthread_mutex_lock(&held);
	while (!should_stop)
		sleep_ms(5);
	pthread_mutex_unlock(&held);
	return unused;
}

static void *nap_freely(void *unused)
{
	while (!should_stop)
		sleep_ms(6);
	return unused;
}

/* Each loop has one wait, and none of them is on the main thread's path. */
static void loops(void)
{
	pthread_t threads[] = { start(take_turns, NULL), start(take_turns, NULL),
				start(take_turns, NULL), start(nap_holding, NULL),
				start(nap_freely, NULL) };

	while (!turns)
		sched_yield();
	sleep_ms(400);
	should_stop = true;
	for (size_t i = 0; i < LENGTH(threads); i++)
		join(threads[i]);
}

static void *produce(void *unused)
{
	for (int left = 10; left--;) {
		await_sleepers(&has_job, 1);
		BURN(20);
		pthread_mutex_lock(&mutex);
		jobs++;
		is_closed = !left;
		pthread_cond_signal(&has_job);
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

static void *consume(void *producer)
{
	await_joiner(pthread_self());
	*(pthread_t *)producer = start(produce, NULL);
	while (AWAIT_JOB())
		continue;
	return NULL;
}

/* The consumer waits as a worker does, but the whole program is waiting for it. */
static void pipeline(void)
{
	pthread_t producer;

	join(start(consume, &producer));
	join(producer);
}

static NOINLINE void quiet_step(void)
{
	BURN(5);
}

static NOINLINE void sleepy_step(void)
{
	usleep(2000); /* sleepy step */
	KEEP_FRAME();
}

/* Inside libc, this blocks too briefly for any sample, and calls nothing that weft can wrap. */
static NOINLINE void secret_step(void)
{
	BURN(5);
	for (int i = 0; i < 3; i++)
		thrd_sleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
}

static long
	other_switches; /* How often the last loop gave up the CPU, apart from its own sleeps. */

static void *control_loop(void *step)
{
	const int rounds = 20;
	struct rusage usage;

	for (int i = 0; i < rounds; i++) {
		((void (*)(void))step)();
		sleep_ms(2);
	}
	CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
	other_switches = usage.ru_nvcsw - rounds;
	return NULL;
}

static void *ask_twice(void *unused)
{
	await_joiner(pthread_self());
	for (int i = 0; i < 2; i++)
		poll(NULL, 0, 150);
	return unused;
}

/* The thread's two polls recur as a server's do, but the program has nothing else to wait for. */
static void retry(void)
{
	join(start(ask_twice, NULL));
}

static void real_time(void)
{
	void (*steps[])(void) = { quiet_step, sleepy_step, secret_step };

	for (size_t i = 0; i < LENGTH(steps); i++) {
		pthread_t thread = start(control_loop, (void *)steps[i]);

		CHECK(pthread_setname_np(thread, (char[]){ (char)('a' + i), 0 }) == 0);
		join(thread);
		printf("%c %ld\n", (int)('a' + i), other_switches);
	}
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(server),    CASE(endless_server), CASE(event_loop),
					   CASE(one_read),  CASE(loops),          CASE(pipeline),
					   CASE(real_time), CASE(retry) };

	CHECK(argc > 1);
	return run_cases(cases, LENGTH(cases), argv);
}
