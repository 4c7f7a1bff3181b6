/*
 * Usage: arenas MEBIBYTES. Fills arenas of its own with small objects, with an index on the heap,
 * and releases them at the end. Prints the milliseconds that it took.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "bench/workload.h"

#define ARENA_SIZE (8 << 20)
#define OBJECT_SIZE 200

/* A quarter of each arena is never touched. */
#define OBJECTS_PER_ARENA (ARENA_SIZE / 4 * 3 / OBJECT_SIZE)

static __attribute__((noinline)) char **fill_arena(void)
{
	char *arena =
		mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char **index = malloc(OBJECTS_PER_ARENA * sizeof *index);

	if (arena == MAP_FAILED || !index)
		abort();
	for (size_t i = 0; i < OBJECTS_PER_ARENA; i++)
		index[i] = memset(arena + i * OBJECT_SIZE, 1, OBJECT_SIZE);
	return index;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: arenas MEBIBYTES");

	size_t count = number_parse(argv[1]) / (ARENA_SIZE >> 20);
	char ***indexes = calloc(count, sizeof *indexes);
	long long began_ns = clock_ns(CLOCK_MONOTONIC);

	if (!indexes)
		abort();
	for (size_t i = 0; i < count; i++)
		indexes[i] = fill_arena();
	for (size_t i = 0; i < count; i++) {
		munmap(indexes[i][0], ARENA_SIZE);
		free(indexes[i]);
	}
	free(indexes);
	printf("%.1f\n", (double)(clock_ns(CLOCK_MONOTONIC) - began_ns) / 1e6);
	return 0;
}
