/*
 * Stands for a service under load. It runs the cases that its arguments name. Those that loop
 * end when the file "stop" exists.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "../cases.h"

#define WORKERS 100
#define STALLS 6

/* This is longer than the tests' --snapshot-on-wait. */
#define LONG_MS 80

static pthread_mutex_t locks[STALLS];
static void *volatile sink;

static NOINLINE void allocate(int count)
{
	for (int i = 0; i < count; i++)
		free(sink = malloc(64));
}

/* Writes at most 1.2 MB of trace in a second, when the heap is recorded exactly. */
static void steady(void)
{
	touch("ready");
	while (access("stop", F_OK) != 0) {
		allocate(400);
		sleep_ms(2);
	}
}

/* Allocates as fast as it can, and makes the file "served" after each round. */
static void flood(void)
{
	touch("ready");
	while (access("stop", F_OK) != 0) {
		allocate(100000);
		touch("served");
	}
}

/* Allocates far more than a ring holds, and prints how often it slept meanwhile. */
static void count_sleeps(void)
{
	struct rusage before, after;

	touch("ready");
	await_file("go");
	CHECK(getrusage(RUSAGE_THREAD, &before) == 0);
	allocate(1000000);
	CHECK(getrusage(RUSAGE_THREAD, &after) == 0);
	printf("%ld\n", after.ru_nvcsw - before.ru_nvcsw);
}

static void idle(void)
{
	touch("ready");
	await_file("stop");
}

static void *keep_allocating(void *unused)
{
	while (access("stop", F_OK) != 0) {
		allocate(10000);
		sleep_ms(2);
	}
	return unused;
}

static void await_snapshots(size_t count)
{
	for (size_t found = 0; found < count && access("stop", F_OK) != 0; sleep_ms(1)) {
		glob_t snapshots;

		found = glob("weft.trace/snapshots/*", 0, NULL, &snapshots) == 0
				? snapshots.gl_pathc
				: 0;
		globfree(&snapshots);
	}
}

/*
 * Each stall has three waiters, of which one comes only after its snapshot. Meanwhile, another
 * thread overwrites a small flight recorder several times in a second.
 */
static void stalls(void)
{
	pthread_t allocator = start(keep_allocating, NULL);

	for (int i = 0; i < STALLS; i++) {
		pthread_mutex_t *lock = &locks[i / 2];
		pthread_t waiters[3];
		char name[16];

		snprintf(name, sizeof name, "stall-%d", i + 1);
		name_thread(name);
		pthread_mutex_lock(lock);
		for (int count = 1; count <= 3; count++) {
			if (count == 3)
				await_snapshots(i + 1);
			waiters[count - 1] = start(take_briefly, lock);
			await_sleepers(lock, count);
			sleep_ms(count == 1 ? LONG_MS / 4 : LONG_MS);
		}
		pthread_mutex_unlock(lock);
		for (int count = 0; count < 3; count++)
			join(waiters[count]);
	}
	touch("stop");
	join(allocator);
}

/* The workers all run at once, and each allocates 100 times. */
static void workers(void)
{
	int started[2];
	int gate[2];
	char byte;

	CHECK(pipe(started) == 0 && pipe(gate) == 0);
	for (int i = 0; i < WORKERS; i++) {
		pid_t pid = fork();

		CHECK(pid >= 0);
		if (pid > 0)
			continue;
		allocate(50);
		CHECK(close(started[1]) == 0 && close(gate[1]) == 0 &&
		      read(gate[0], &byte, 1) == 0);
		allocate(50);
		_exit(0);
	}
	CHECK(close(started[1]) == 0 && read(started[0], &byte, 1) == 0);
	/* The collector is to have all of them before any ends. */
	touch("ready");
	await_file("go");
	CHECK(close(gate[1]) == 0);
	while (wait(NULL) > 0)
		;
}

/* As nginx does on SIGUSR2: a child runs the program anew, in an environment of its own making. */
static void upgrade(void)
{
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (pid == 0)
		CHECK(execle("/proc/self/exe", "busy", "idle", NULL,
			     (char *[]){ "TZ=UTC", NULL }) == 0);
	await_file("quit");
}

static void note_signal(int number)
{
	int file = open("signals", O_WRONLY | O_APPEND | O_CREAT, 0600);
	char line[] = { (char)('0' + number / 10), (char)('0' + number % 10), '\n' };

	if (write(file, line, sizeof line) < 0 || close(file) != 0)
		_exit(1);
}

/* Starts a daemon and its worker, which both add the signals that they get to the file "signals".
 */
static void daemonize(void)
{
	signal(SIGHUP, note_signal);
	signal(SIGUSR1, note_signal);
	signal(SIGWINCH, note_signal);
	CHECK(daemon(1, 0) == 0 && fork() >= 0);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(steady),  CASE(flood),   CASE(idle),      CASE(stalls),
		CASE(workers), CASE(upgrade), CASE(daemonize), CASE(count_sleeps),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
