/*
 * prefork: a light service for the soak. Its master keeps two workers running, and leaks slowly.
 * SIGHUP replaces the workers, SIGUSR2 executes argv[0] again, and SIGTERM ends it.
 *
 * It is built twice, with different names for the functions that a report must find.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/workload.h"

#define WORKERS 2

#ifdef UPGRADED
#define handle_request handle_request_v2
#define remember_client remember_client_v2
#endif

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t workers[WORKERS];
static void *volatile sink;

static __attribute__((noinline)) void handle_request(void)
{
	pthread_mutex_lock(&table_lock);
	free(sink = malloc(2000));
	usleep(15000);
	pthread_mutex_unlock(&table_lock);
}

static __attribute__((noinline)) void remember_client(void)
{
	sink = malloc(4096);
}

static void *serve(void *unused)
{
	for (;;) {
		handle_request();
		usleep(5000);
	}
	return unused;
}

static pid_t start_worker(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "cannot fork");
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGUSR1, _exit);
		thread_start(serve);
		serve(NULL);
	}
	return pid;
}

static void stop_workers(void)
{
	for (int i = 0; i < WORKERS; i++) {
		kill(workers[i], SIGUSR1);
		waitpid(workers[i], NULL, 0);
		workers[i] = 0;
	}
}

int main(int argc, char **argv)
{
	sigset_t signals;

	(void)argc;
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGUSR2);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (;;) {
		for (int i = 0; i < WORKERS; i++) {
			if (!workers[i])
				workers[i] = start_worker();
		}

		int number = sigtimedwait(&signals, NULL, &(struct timespec){ 0, 200000000 });

		if (number > 0)
			stop_workers();
		if (number == SIGTERM)
			return 0;
		if (number == SIGUSR2 && execv(argv[0], argv) != 0)
			err(1, "cannot execute %s", argv[0]);
		remember_client();
		for (int i = 0; i < WORKERS; i++) {
			if (workers[i] && waitpid(workers[i], NULL, WNOHANG) > 0)
				workers[i] = 0;
		}
	}
}
