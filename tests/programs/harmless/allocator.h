// Makes threads contend for an allocator's own locks, and then forks.
#pragma once

#include "harmless.h"

static void *allocate_large(void *unused)
{
	for (int i = 0; i < 500; i++)
		free(realloc(calloc(1, 40000), 60000));
	leave_mark(70001);
	return unused;
}

static void allocate_in_child(int unused)
{
	(void)unused;
	allocate_large(NULL);
	// At exit(), LeakSanitizer would warn of each thread that the parent had.
	_exit(0);
}

static inline void exercise_allocator(void)
{
	pthread_t threads[4];

	for (int i = 0; i < COUNT(threads); i++)
		CHECK(pthread_create(&threads[i], NULL, allocate_large, NULL) == 0);
	for (int i = 0; i < COUNT(threads); i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	in_children(allocate_in_child, 2, 0);
}
