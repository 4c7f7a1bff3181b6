/* Functions with the same code, which a linker or gcc may fold. control_step() allocates most. */
#include <stdlib.h>

#ifndef LINKAGE
#define LINKAGE
#endif

#define OUTLINED LINKAGE __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

void *volatile kept;

OUTLINED void load_settings(void)
{
	kept = malloc(64); /* settings */
}

OUTLINED void control_step(void)
{
	kept = malloc(64); /* step */
}

/* These two differ only in what is inlined into them. */
INLINED void read_header(void)
{
	kept = malloc(32);
}

INLINED void read_sensor(void)
{
	kept = malloc(32);
}

OUTLINED void start_up(void)
{
	read_header();
}

OUTLINED void poll_once(void)
{
	read_sensor();
}

/* One function with two names does not count as folded. */
__attribute__((noinline)) void make_report(void)
{
	kept = malloc(16);
}
void summarize(void) __attribute__((alias("make_report")));

__attribute__((noinline)) void never_allocate(void)
{
	kept = NULL;
}

int main(void)
{
	load_settings();
	for (int i = 0; i < 1000; i++)
		control_step();
	start_up();
	for (int i = 0; i < 10; i++)
		poll_once();
	for (int i = 0; i < 5; i++)
		summarize();
	never_allocate();
	return 0;
}
