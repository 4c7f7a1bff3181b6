// Executes itself twenty times, with a busy thread and much memory for the kernel to free.
// The last has an empty environment. No signal may be left over to kill a new program.
#include "harmless.h"

#include "burn.h"

static void *stay_busy(void *unused)
{
	while (!busy_must_stop)
		BURN(1)
	return unused;
}

int main(int argc, char **argv)
{
	int left = argc > 1 ? atoi(argv[1]) : 20;
	pthread_t thread;
	char next[16];

	BURN(left ? 3 : 30)
	if (left == 0)
		return puts("ok") < 0;
	CHECK(mmap(NULL, 8 << 20, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
	CHECK(pthread_create(&thread, NULL, stay_busy, NULL) == 0);
	snprintf(next, sizeof next, "%d", left - 1);
	execle("/proc/self/exe", argv[0], next, NULL, left > 1 ? environ : (char *[]){ NULL });
	err(1, "exec");
}
