/* Usage: idle-threads COUNT. Prints a line once its threads are waiting, and ends on SIGUSR1. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "bench/workload.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t started;
static int ends[2];

/* A third of the threads each wait for a condition, in a wrapped call, and inside libc. */
static void *idle(void *unused)
{
	static int threads;
	int way = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED) % 3;

	pthread_barrier_wait(&started);
	if (way == 0) {
		pthread_mutex_lock(&mutex);
		for (;;)
			pthread_cond_wait(&work, &mutex);
	}
	if (way == 1 ? read(ends[0], &way, 1) : fgetc(fdopen(ends[0], "r")))
		errx(1, "a thread was woken");
	return unused;
}

int main(int argc, char **argv)
{
	sigset_t end;
	int number;

	if (argc != 2)
		errx(2, "usage: idle-threads COUNT");

	long count = number_parse(argv[1]);

	sigemptyset(&end);
	sigaddset(&end, SIGUSR1);
	sigprocmask(SIG_BLOCK, &end, NULL);
	if (pipe(ends) != 0)
		err(1, "cannot make a pipe");
	pthread_barrier_init(&started, NULL, count + 1);
	for (long i = 0; i < count; i++)
		thread_start(idle);
	pthread_barrier_wait(&started);
	dprintf(STDOUT_FILENO, "%d %d\n", getpid(), getppid());
	sigwait(&end, &number);
	_exit(0);
}
