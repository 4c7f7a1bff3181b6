// Locks all of its memory, as real-time programs do, then locks a mutex and forks.
// It is small enough for the usual limit of 8 MiB, so mlockall must succeed.
// allocates: 70001 x 4
#include "harmless.h"

static void child(int unused)
{
	(void)unused;
	leave_mark(70001);
}

static void lock_memory(int method)
{
	CHECK(mlockall(MCL_CURRENT | MCL_FUTURE | (method ? MCL_ONFAULT : 0)) == 0);
	leave_mark(70001);
	in_children(child, 1, 0);
	CHECK(munlockall() == 0);
}

int main(void)
{
	struct rlimit limit;

	CHECK(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
	if (limit.rlim_cur < 8 << 20)
		errx(77, "the limit on locked memory is below 8 MiB");
	set_limit(RLIMIT_MEMLOCK, 8 << 20);
	in_children(lock_memory, 2, 0);
	puts("ok");
}
