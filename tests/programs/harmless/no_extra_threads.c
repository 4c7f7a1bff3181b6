// Looks at itself after waiting for a lock, in a forked child too.
// It must find one thread, no descriptor above 2, and no part of LTTng.
#include "descriptors.h"

static void look(int unused)
{
	int list[DESCRIPTORS_MAX];
	struct stat tasks;
	char line[4096];

	(void)unused;
	wait_once();
	CHECK(list_descriptors(list) == 0);
	CHECK(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3);

	FILE *maps = fopen("/proc/self/maps", "r");

	CHECK(maps);
	while (fgets(line, sizeof line, maps))
		CHECK(!strstr(line, "lttng-ust"));
	fclose(maps);
}

int main(void)
{
	look(0);
	in_children(look, 1, 0);
	puts("ok");
}
