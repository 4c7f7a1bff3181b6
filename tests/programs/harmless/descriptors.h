// Helpers that list descriptors, and that notice if a tracer writes to or closes the program's own.
#pragma once

#include "harmless.h"

#include <dirent.h>

enum {
	DESCRIPTORS_MAX = 256
};

// Lists the descriptors above 2, whoever opened them, and returns their number.
static inline int list_descriptors(int *list)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	CHECK(folder);
	for (struct dirent *entry; (entry = readdir(folder)) && count < DESCRIPTORS_MAX;) {
		int descriptor = atoi(entry->d_name);

		if (descriptor > 2 && descriptor != dirfd(folder))
			list[count++] = descriptor;
	}
	closedir(folder);
	return count;
}

// Does enough work to fill one of LTTng's sub-buffers, which it announces through a descriptor.
static inline void expect_left_alone(const int *files, int count)
{
	for (int i = 0; i < 30000; i++)
		free(malloc(100));
	for (int i = 0; i < count; i++) {
		struct stat info;

		CHECK(fstat(files[i], &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 0);
	}
}
