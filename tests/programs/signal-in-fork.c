/*
 * Forks 20 children. A timer is due during each fork, and each child is sent a signal as soon as it
 * exists. So on_timer and on_parent_signal each run 20 times. With an argument, the child's own
 * fork handler also raises a signal, which cannot wait until the child is traced.
 */
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "script.h"

#define CHILDREN 20

static volatile sig_atomic_t timers, parent_signals, raised;

static void on_timer(int number)
{
	(void)number;
	timers++;
}

static void on_parent_signal(int number)
{
	(void)number;
	parent_signals++;
}

static void on_raised(int number)
{
	(void)number;
	raised++;
}

static void raise_at_once(void)
{
	CHECK(raise(SIGUSR2) == 0 && raised == 1);
}

static void start_timer(void)
{
	struct itimerval soon = { .it_value.tv_usec = 50 };

	CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
}

int main(int argc, char **argv)
{
	(void)argv;
	CHECK(signal(SIGALRM, on_timer) != SIG_ERR &&
	      signal(SIGUSR1, on_parent_signal) != SIG_ERR &&
	      signal(SIGUSR2, on_raised) != SIG_ERR);
	CHECK(pthread_atfork(start_timer, NULL, argc > 1 ? raise_at_once : NULL) == 0);
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			while (!parent_signals)
				usleep(100);
			_exit(0);
		}
		CHECK(child > 0 && kill(child, SIGUSR1) == 0);
		while (timers <= i)
			usleep(100);
		CHECK(waitpid(child, &status, 0) == child && status == 0);
	}
	return 0;
}
