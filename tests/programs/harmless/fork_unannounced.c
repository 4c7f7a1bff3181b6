// Forks in the ways that run no atfork handlers: _Fork, clone and the system call.
// Each child must be able to lock, allocate, fork in its turn and exit normally.
// allocates: 70002 x 1
#include "harmless.h"

static void nothing(int unused)
{
	(void)unused;
}

static int child(void *unused)
{
	(void)unused;
	leave_mark(70001);
	closefrom(3);
	in_children(nothing, 1, 0);
	exit(7);
}

static pid_t start(int method)
{
	static _Alignas(16) char stack[256 << 10];

	if (method == 0)
		return clone(child, stack + sizeof stack, SIGCHLD, NULL);

	pid_t pid = method == 1 ? _Fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	return pid == 0 ? child(NULL) : pid;
}

int main(void)
{
	wait_once();
	for (int method = 0; method < 3; method++)
		expect_exit(start(method), 7);
	leave_mark(70002);
	puts("ok");
}
