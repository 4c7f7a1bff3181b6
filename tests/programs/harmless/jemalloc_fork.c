// Runs on jemalloc with one arena and no thread cache, so that its mutexes are contended.
// build: -l:libjemalloc.so.2
// allocates: 70001 x 6
#include "allocator.h"

const char *malloc_conf = "narenas:1,tcache:false";

int main(void)
{
	exercise_allocator();
	puts("ok");
}
