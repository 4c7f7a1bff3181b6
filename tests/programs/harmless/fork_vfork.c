// While four threads are busy, vfork children reset signals, close descriptors and exec or exit.
// They share the parent's memory, and the parent must notice none of it.
// allocates: 70001 x 1
#include "harmless.h"

static volatile sig_atomic_t handled;

static void in_parent(int number)
{
	(void)number;
	handled = 1;
}

static void in_child(int number)
{
	(void)number;
	handled = 2;
}

static pid_t run(const char *path)
{
	pid_t child = vfork();

	// NOLINTBEGIN(clang-analyzer-unix.Vfork): every subprocess library does these.
	if (child == 0) {
		handle(SIGUSR1, in_child, 0);
		closefrom(3);
		execl(path, path, NULL);
		_exit(127);
	}
	// NOLINTEND(clang-analyzer-unix.Vfork)
	return child;
}

int main(void)
{
	handle(SIGUSR1, in_parent, 0);
	start_busy_threads();
	expect_exit(run("/bin/true"), 0);
	expect_exit(run("/nonexistent"), 127);
	stop_busy_threads();
	CHECK(raise(SIGUSR1) == 0 && handled == 1);
	leave_mark(70001);
	puts("ok");
}
