/* Built twice, with ALLOCATOR as two names of one length: the same code at the same offsets. */
#include "script.h"

#ifndef ALLOCATOR
#define ALLOCATOR allocator
#endif

static void *volatile sink;

static NOINLINE void ALLOCATOR(void)
{
	for (int i = 0; i < 500; i++)
		free(sink = malloc(100));
}

void enter(void)
{
	ALLOCATOR();
	KEEP_FRAME();
}
