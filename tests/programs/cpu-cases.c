/* Usage: cpu-cases CASE. Each function named spin_* uses 200 ms of CPU time. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "burn.h"
#include "script.h"

/* The store keeps the compiler from making one function of them. */
#define SPINNER(name)                   \
	static NOINLINE void name(void) \
	{                               \
		running = #name;        \
		BURN(200)               \
	}

static const char *volatile running;
static char *program;
static sem_t notified;

SPINNER(spin_first)
SPINNER(spin_second)
SPINNER(spin_masked)
SPINNER(spin_c11)
SPINNER(spin_notified)
SPINNER(spin_forked)
SPINNER(spin_executed)
SPINNER(spin_handling)

static void *run_masked(void *unused)
{
	pthread_setname_np(pthread_self(), "masked");
	spin_masked(); /* masked */
	return unused;
}

static int run_c11(void *unused)
{
	(void)unused;
	spin_c11();
	return 0;
}

static void threads(void)
{
	pthread_t posix;
	thrd_t c11;
	sigset_t all;

	sigfillset(&all);
	CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
	CHECK(thrd_create(&c11, run_c11, NULL) == thrd_success);
	CHECK(pthread_create(&posix, NULL, run_masked, NULL) == 0);
	spin_first();
	CHECK(pthread_join(posix, NULL) == 0 && thrd_join(c11, NULL) == thrd_success);
}

static void on_timer(union sigval unused)
{
	(void)unused;
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	spin_notified();
	pthread_mutex_unlock(&lock);
	sem_post(&notified);
}

/* The process's second thread is glibc's own. */
static void notification(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer };
	timer_t timer;

	sem_init(&notified, 0, 0);
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	spin_first();
	CHECK(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL) == 0);
	CHECK(sem_wait(&notified) == 0);
}

static pid_t fork_directly(void)
{
#ifdef SYS_fork
	return syscall(SYS_fork);
#else
	return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#endif
}

static void children(void)
{
	int status;

	if (fork() == 0) {
		spin_forked();
		err(1, "exec returned %d", execl(program, program, "executed", NULL));
	}
	if (fork_directly() == 0) {
		spin_second();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0 && wait(&status) > 0 && status == 0);
}

static NOINLINE void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	else
		spin_first();
	running = NULL;
}

static void recursion(void)
{
	descend(20);
}

static void too_deep(void)
{
	descend(1000);
}

static void phases(void)
{
	spin_first();
	spin_second();
}

static NOINLINE void allocations(void)
{
	for (long until = burnt_us() + 300000; burnt_us() < until;) {
		for (int i = 0; i < 1000; i++) {
			void *volatile block = malloc(64);

			free(block);
		}
	}
}

static void on_signal(int number)
{
	(void)number;
	spin_handling();
	running = NULL;
}

static NOINLINE void handler(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	running = NULL;
}

/* Returning from a signal handler, or touching a timer, is fatal under this filter. */
static void sandbox(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 5, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sigaltstack, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timer_create, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timer_settime, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timer_delete, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { sizeof rules / sizeof *rules, rules };
	pthread_t before;
	pthread_t after;

	/* As libseccomp does, to see what the kernel has. */
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0);
	spin_first();
	CHECK(pthread_create(&before, NULL, run_masked, NULL) == 0);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) ==
	      0);
	CHECK(pthread_create(&after, NULL, run_masked, NULL) == 0);
	spin_second();
	CHECK(pthread_join(before, NULL) == 0 && pthread_join(after, NULL) == 0);
}

static void small_stack(void)
{
	static char memory[4096];

	if (sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof memory }, NULL) != 0)
		err(1, "sigaltstack");
	spin_second();
	CHECK(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL) == 0);
	spin_first();
}

static void raw_mask(void)
{
	uint64_t all = UINT64_MAX;

	CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all) == 0);
	BURN(1000)
}

static void *check_untouched(void *unused)
{
	struct {
		void (*handler)(int);
		uint64_t rest[3];
	} action;
	stack_t stack;
	int timer;

	CHECK(syscall(SYS_sigaltstack, NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
	/* The kernel numbers a process's timers from 0. */
	CHECK(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &timer) == 0 &&
	      timer == (unused != NULL));
	for (int number = 1; !unused && number < NSIG; number++) {
		CHECK(syscall(SYS_rt_sigaction, number, NULL, &action, 8) == 0);
		CHECK(action.handler == SIG_DFL || action.handler == SIG_IGN);
	}
	return NULL;
}

static void untouched(void)
{
	pthread_t thread;

	free(strdup(program));
	check_untouched(NULL);
	CHECK(pthread_create(&thread, NULL, check_untouched, &thread) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "threads", threads },         { "notification", notification },
		{ "children", children },       { "executed", spin_executed },
		{ "recursion", recursion },     { "too_deep", too_deep },
		{ "phases", phases },           { "allocations", allocations },
		{ "handler", handler },         { "sandbox", sandbox },
		{ "small-stack", small_stack }, { "raw-mask", raw_mask },
		{ "untouched", untouched },
	};

	program = argv[0];
	for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
