/* Uses 400 ms of CPU time: 300 in shared(), which has two callers, and 100 in alone(). */
#include "burn.h"

/* The empty statement after each call keeps the compiler from turning it into a jump. */
#define CALL(call)                    \
	do {                          \
		call;                 \
		__asm__ volatile(""); \
	} while (0)

static __attribute__((noinline)) void shared(int ms)
{
	BURN(ms);
}

static __attribute__((noinline)) void alone(void)
{
	BURN(100);
}

static __attribute__((noinline)) void heavy(void)
{
	CALL(shared(220)); /* heavy calls */
	CALL(alone());
}

static __attribute__((noinline)) void light(void)
{
	CALL(shared(80)); /* light calls */
}

int main(void)
{
	heavy();
	light();
	return 0;
}
