// Lowers a resource limit to little more than it needs itself, then locks, forks and execs.
// Every process must live, and be able to use what the limit leaves it.
#include "harmless.h"

static void use_resources(void)
{
	int file = open("/dev/null", O_RDONLY);

	CHECK(file == 3 && close(file) == 0);
	leave_mark(1 << 20);
}

static void child(int method)
{
	use_resources();
	if (method == 1)
		err(1, "exec returned %d", execl("/proc/self/exe", "again", "again", NULL));
}

static rlim_t address_space(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	unsigned long pages;

	CHECK(file && fscanf(file, "%lu", &pages) == 1 && fclose(file) == 0);
	return pages * getpagesize();
}

static void live_within(int method)
{
	if (method == 0)
		set_limit(RLIMIT_FSIZE, 0);
	else if (method == 1)
		set_limit(RLIMIT_AS, address_space() + (16 << 20));
	else
		set_limit(RLIMIT_NOFILE, method == 2 ? 64 : 4);
	use_resources();
	in_children(child, 2, 0);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1) {
		use_resources();
		return 0;
	}
	in_children(live_within, 4, 0);
	puts("ok");
}
