/*
 * Usage: tiny-calls CASE. Calls tiny functions so often that weft stops timing them. Build it with
 * -finstrument-functions.
 */
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "script.h"

#define FUNCTION static __attribute__((noinline))

#define CALLS 2000000
#define SIGNALS 400
#define CALLS_IN_HANDLER 200
#define PAUSE_NS 7000000
#define PAUSES 100

/* These are volatile, so that no loop is unrolled and no call is specialized. */
static volatile long one = 1;
static volatile long sink;

FUNCTION void tiny(void)
{
	sink = 1;
}

FUNCTION void wrapper(void)
{
	tiny(); /* TINY */
}

FUNCTION void loop(void)
{
	for (long i = 0; i < CALLS * one; i++)
		wrapper();
}

FUNCTION void big(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
}

FUNCTION void rarely_calls_big(long i)
{
	if (i == CALLS - 1)
		big();
}

/* No hook runs in its slow path. A pause of the whole machine can use up only one of its sleeps. */
FUNCTION void rarely_sleeps(long i, long ending)
{
	if (i < CALLS - 1)
		return;
	for (int pause = 0; pause < PAUSES; pause++)
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	if (ending)
		raise((int)ending);
}

FUNCTION void rare(long ending)
{
	for (long i = 0; i < CALLS * one; i++)
		rarely_calls_big(i);
	for (long i = 0; i < CALLS * one; i++)
		rarely_sleeps(i, ending);
}

/* It is tiny at first. Then each call takes about a microsecond, too little to seem slow. */
FUNCTION void grows(long i)
{
	for (long turn = 0; i >= CALLS && turn < 2000; turn++)
		sink = turn;
}

FUNCTION void phases(void)
{
	for (long i = 0; i < (CALLS + CALLS / 2) * one; i++)
		grows(i);
}

static volatile long handled;

FUNCTION void handler(int number)
{
	(void)number;
	for (long i = 0; i < CALLS_IN_HANDLER * one; i++)
		wrapper();
	handled++;
}

/* Most signals arrive inside a hook that takes no guard. Prints the calls of wrapper(). */
FUNCTION void storm(void)
{
	long calls = 0;

	signal(SIGALRM, handler);
	for (long round = 0; round < SIGNALS; round++) {
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 200 }, NULL);
		for (; handled == round; calls++)
			wrapper();
		/* This records the handler's hooks, if they had to wait. */
		wrapper();
	}
	printf("%ld\n", calls + SIGNALS * (1L + CALLS_IN_HANDLER));
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	if (strcmp(argv[1], "plain") == 0) {
		loop();
	} else if (strcmp(argv[1], "rare") == 0) {
		loop();
		rare(one - 1);
	} else if (strcmp(argv[1], "killed") == 0) {
		rare(SIGKILL * one);
	} else if (strcmp(argv[1], "phases") == 0) {
		phases();
	} else {
		storm();
	}
	return 0;
}
