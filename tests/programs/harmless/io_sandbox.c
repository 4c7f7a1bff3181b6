// A thread enters a sandbox that allows only read() and write(), and then makes long calls on
// descriptors that it has not used before. In strict mode, even reading the clock would kill it.
#include "harmless.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/prctl.h>

static int requests[2];
static int replies[2];

static void *serve(void *is_strict)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT(rules), rules };
	char byte;

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (is_strict)
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	else
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	while (read(requests[0], &byte, 1) == 1 && write(replies[1], &byte, 1) == 1)
		;
	abort();
}

static void run(int is_strict)
{
	pthread_t thread;
	char byte = 0;

	CHECK(pipe(requests) == 0 && pipe(replies) == 0);
	CHECK(pthread_create(&thread, NULL, serve, (void *)(intptr_t)is_strict) == 0);
	for (int i = 0; i < 5; i++) {
		usleep(3000);
		CHECK(write(requests[1], &byte, 1) == 1);
		CHECK(poll(&(struct pollfd){ .fd = replies[0], .events = POLLIN }, 1, 30000) == 1);
		CHECK(read(replies[0], &byte, 1) == 1);
	}
}

int main(void)
{
	// A thread that has a filter, as in a container, cannot enter strict mode.
	in_children(run, prctl(PR_GET_SECCOMP) == 0 ? 2 : 1, 0);
	puts("ok");
}
