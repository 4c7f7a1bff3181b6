/*
 * Stands for a service: it runs the cases that its arguments name, and the last may go on until
 * the file "stop" exists.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "cases.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static void *volatile sink;

static NOINLINE void hold_queue(int ms)
{
	pthread_mutex_lock(&queue_lock);

	pthread_t waiter = keep_waiting(&queue_lock, ms);

	free(sink = malloc(1 << 23));
	pthread_mutex_unlock(&queue_lock);
	join(waiter);
}

/* Makes the file "served" after each round. */
static void serve(void)
{
	touch("ready");
	while (access("stop", F_OK) != 0) {
		hold_queue(2);
		touch("served");
	}
}

static NOINLINE void *take_both(void *reversed)
{
	pthread_mutex_lock(reversed ? &second_lock : &first_lock); /* holds */
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(reversed ? &first_lock : &second_lock); /* wants */
	return NULL;
}

static void deadlock(void)
{
	pthread_barrier_init(&both_hold, NULL, 2);
	start(take_both, NULL);
	start(take_both, &both_hold);
	await_sleepers(&first_lock, 1);
	await_sleepers(&second_lock, 1);
}

static NOINLINE void earliest(void)
{
	free(sink = malloc(100));
}

/* Makes four million events, when the heap is recorded exactly. */
static NOINLINE void flood(void)
{
	for (int i = 0; i < 2000000; i++)
		free(sink = malloc(16 + i % 1000));
}

static void brief_wait(void)
{
	hold_queue(1);
}

static void long_wait(void)
{
	hold_queue(1100);
}

static void idle(void)
{
	touch("ready");
	await_file("stop");
}

static void crash(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	raise(SIGSEGV);
}

/* The child is left a zombie until the end, so that any kernel can tell how it ended. */
static void child_crashes(void)
{
	if (fork() == 0) {
		brief_wait();
		crash();
	}
}

/* The worker has a child of its own, which is the one that serves. */
static void workers(void)
{
	if (fork() == 0) {
		if (fork() == 0)
			serve();
		else
			await_file("stop");
		exit(0);
	}
}

static void await_go(void)
{
	touch("waiting");
	await_file("go");
}

/* Each child ends before weft can attach to it, or else is attached to late. */
static void brief_children(void)
{
	for (int i = 0; i < 5; i++) {
		if (fork() == 0) {
			earliest();
			exit(0);
		}
		wait(NULL);
	}
}

static void child_without_dropin(void)
{
	if (fork() == 0)
		execle("/bin/sh", "sh", "-c", ": >bare; while [ ! -e stop ]; do sleep 0.1; done",
		       NULL, (char *[]){ "PATH=/usr/bin:/bin", NULL });
	await_file("bare");
}

static void await_stop(void)
{
	await_file("stop");
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(serve),
		CASE(deadlock),
		CASE(earliest),
		CASE(flood),
		CASE(brief_wait),
		CASE(long_wait),
		CASE(idle),
		CASE(crash),
		CASE(child_crashes),
		CASE(workers),
		CASE(await_go),
		CASE(brief_children),
		CASE(child_without_dropin),
		CASE(await_stop),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
