/*
 * Forks children that wait once and are killed at once, most of them before their first epoch.
 * Prints their pids.
 */
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHILDREN 8

static void wait_once_and_die(void)
{
	struct timespec now;
	sem_t never;

	sem_init(&never, 0, 0);
	clock_gettime(CLOCK_REALTIME, &now);
	sem_timedwait(&never, &now);
	raise(SIGKILL);
}

int main(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();

		if (child == 0)
			wait_once_and_die();
		waitpid(child, NULL, 0);
		printf("%d\n", child);
	}
	return 0;
}
