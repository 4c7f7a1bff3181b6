// Children die of signals while their threads are busy. Each must die of its own signal, must have
// been told that the action is the default, and must leave no event half-written.
// allocates: 70001 x 27
#include "harmless.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

enum method {
	TERMINATED,
	INTERRUPTED_IN_SIGSUSPEND,
	QUEUED,
	ABORTED,
	FAULTED,
	BROKEN_PIPE,
	KILLED_BY_OWN_THREAD,
	RESET_BY_SIGNAL,
	RESET_BY_FLAG,
	METHODS
};

static int signal_of(enum method method)
{
	int signals[METHODS] = { SIGTERM, SIGINT, SIGRTMIN, SIGABRT, SIGSEGV,
				 SIGPIPE, SIGHUP, SIGUSR1,  SIGUSR2 };

	return signals[method];
}

static void raise_again(int number)
{
	raise(number);
}

static void reset_and_raise(int number)
{
	if (signal(number, SIG_DFL) != reset_and_raise)
		_exit(2);
	raise_again(number);
}

// The kernel ends the process before the call returns.
static void *kill_process(void *unused)
{
	kill(getpid(), signal_of(KILLED_BY_OWN_THREAD));
	syscall(SYS_exit_group, 3);
	return unused;
}

static void die_by(enum method method, int ready)
{
	volatile int *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int number = signal_of(method);
	struct sigaction action;
	sigset_t mask;
	int ends[2];

	CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
	leave_mark(70001);
	CHECK(sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
	CHECK(!(action.sa_flags & (SA_SIGINFO | SA_ONSTACK)));
	if (method == RESET_BY_SIGNAL)
		CHECK(signal(number, reset_and_raise) == SIG_DFL);
	if (method == RESET_BY_FLAG)
		handle(number, raise_again, SA_RESETHAND);
	sigemptyset(&mask);
	sigaddset(&mask, number);
	if (method == INTERRUPTED_IN_SIGSUSPEND)
		CHECK(pthread_sigmask(SIG_BLOCK, &mask, NULL) == 0);
	start_busy_threads();
	CHECK(write(ready, "", 1) == 1);
	if (method == INTERRUPTED_IN_SIGSUSPEND) {
		sigemptyset(&mask);
		sigsuspend(&mask);
	} else if (method == ABORTED) {
		abort();
	} else if (method == FAULTED) {
		*forbidden = 1;
	} else if (method == BROKEN_PIPE) {
		CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "", 1) < 0);
	} else if (method == KILLED_BY_OWN_THREAD) {
		pthread_t killer;

		CHECK(pthread_create(&killer, NULL, kill_process, NULL) == 0);
		pthread_join(killer, NULL);
	} else {
		keep_busy(NULL);
	}
	_exit(1);
}

int main(void)
{
	// A shell may have left some of them ignored.
	for (enum method method = 0; method < METHODS; method++)
		CHECK(signal(signal_of(method), SIG_DFL) != SIG_ERR);
	for (int round = 0; round < 3 * METHODS; round++) {
		enum method method = round % METHODS;
		int ends[2], status;
		char byte;

		CHECK(pipe(ends) == 0);

		pid_t child = fork();

		if (child == 0)
			die_by(method, ends[1]);
		CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 1 && close(ends[0]) == 0);
		if (method == QUEUED)
			CHECK(sigqueue(child, signal_of(method), (union sigval){ 0 }) == 0);
		else if (method < ABORTED || method > KILLED_BY_OWN_THREAD)
			CHECK(kill(child, signal_of(method)) == 0);
		CHECK(waitpid(child, &status, 0) == child);
		if (!WIFSIGNALED(status) || WTERMSIG(status) != signal_of(method))
			errx(1, "method %d ended with status %#x", method, status);
	}
	puts("ok");
}
