/* A library with hooks of its own, which counts their calls. */
#include <stdio.h>

static int entries;
static int exits;

void __cyg_profile_func_enter(void *function, void *call_site)
{
	entries += function && call_site;
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
	exits += function && call_site;
}

__attribute__((destructor)) static void report(void)
{
	printf("%d entries, %d exits\n", entries, exits);
}
