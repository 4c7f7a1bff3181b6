/*
 * Forks children that wait once and are killed at once, most of them before their first epoch.
 * Prints their pids.
 */
#define _GNU_SOURCE
#include <ctype.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>

#include "cases.h"

#define CHILDREN 8

static _Noreturn void wait_once_and_stop(void)
{
	struct timespec now = in_ms(CLOCK_REALTIME, 0);
	sem_t never;

	sem_init(&never, 0, 0);
	sem_timedwait(&never, &now);
	for (;; sleep_ms(1))
		raise(SIGSTOP);
}

/* A thread that has not run yet is still in clone(). */
static bool is_in_system_calls(pid_t pid)
{
	char pattern[64];
	glob_t threads;
	size_t count = 0;

	snprintf(pattern, sizeof pattern, "/proc/%d/task/*/syscall", pid);
	CHECK(glob(pattern, 0, NULL, &threads) == 0);
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		FILE *file = fopen(threads.gl_pathv[i], "r");

		CHECK(file);
		count += isdigit(getc(file)) != 0;
		fclose(file);
	}

	bool are_all = count == threads.gl_pathc;

	globfree(&threads);
	return are_all;
}

/* A half-written event would keep the session from ending. None has a system call in its middle. */
static void kill_between_events(pid_t child)
{
	for (int status;; kill(child, SIGCONT)) {
		CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
		if (is_in_system_calls(child))
			break;
	}
	CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
}

int main(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();

		CHECK(child >= 0);
		if (child == 0)
			wait_once_and_stop();
		kill_between_events(child);
		printf("%d\n", child);
	}
	return 0;
}
