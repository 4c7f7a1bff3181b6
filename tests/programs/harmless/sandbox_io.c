// Forbids system calls that a tracer might add to the program's I/O. One filter reaches threads
// that are in the middle of their calls, and another is inherited by a program that locks a file.
#include "harmless.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define ROUNDS 10
#define THREADS 4

#define FORBID(name)                                           \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static void enter_sandbox(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		FORBID(getsockname),
		FORBID(lseek),
		FORBID(statx),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
		      &(struct sock_fprog){ COUNT(rules), rules }) == 0);
}

static void *use_new_sockets(void *unused)
{
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	while (!busy_must_stop) {
		int copy = dup(ends[0]);

		CHECK(write(copy, "", 0) == 0 && close(copy) == 0);
		busy_rounds++;
	}
	return unused;
}

// On one CPU, the other threads are all preempted somewhere when the filter arrives.
static void interrupt_threads(int round)
{
	pthread_t threads[THREADS];
	cpu_set_t one;

	(void)round;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, use_new_sockets, NULL) == 0);
	await_busy_rounds(5000);
	enter_sandbox();
	busy_must_stop = true;
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	_exit(0);
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		in_children(interrupt_threads, ROUNDS, 0);
		enter_sandbox();
		err(1, "exec returned %d", execl(argv[0], argv[0], "again", NULL));
	}
	CHECK(lockf(memfd_create("lock", 0), F_LOCK, 0) == 0);
	puts("ok");
}
