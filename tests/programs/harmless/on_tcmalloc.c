// Runs on tcmalloc, from which each block must really come.
// build: -l:libtcmalloc_minimal.so.4
// allocates: 70001 x 6
#include "allocator.h"

size_t tc_malloc_size(void *block);

int main(void)
{
	void *block = malloc(1000);

	CHECK(tc_malloc_size(block) >= 1000);
	free(block);
	exercise_allocator();
	puts("ok");
}
