/* Usage: duktape SCRIPT COUNT. Runs a script in so many new heaps, and prints the milliseconds. */
#include <duktape.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>

#include "bench/workload.h"

/* Duktape seeds its hashes with the address of its first block, and its calls depend on them. */
#define FIRST_BLOCK ((void *)(1UL << 40))

static bool first_is_taken;

static void *allocate(void *unused, duk_size_t size)
{
	(void)unused;
	if (first_is_taken)
		return malloc(size);
	first_is_taken = true;
	if (mmap(FIRST_BLOCK, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) == MAP_FAILED)
		err(1, "cannot map the heap");
	return FIRST_BLOCK;
}

static void *resize(void *unused, void *block, duk_size_t size)
{
	(void)unused;
	return realloc(block, size);
}

static void release(void *unused, void *block)
{
	(void)unused;
	if (block == FIRST_BLOCK)
		first_is_taken = false;
	else
		free(block);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: duktape SCRIPT COUNT");

	long long began_ns = clock_ns(CLOCK_MONOTONIC);

	for (long count = number_parse(argv[2]); count > 0; count--) {
		duk_context *context = duk_create_heap(allocate, resize, release, NULL, NULL);

		if (duk_peval_string(context, argv[1]) != 0)
			errx(1, "%s", duk_safe_to_string(context, -1));
		duk_destroy_heap(context);
	}
	printf("%f\n", (double)(clock_ns(CLOCK_MONOTONIC) - began_ns) / 1e6);
	return 0;
}
