/* What a program can do to the stack of a function that is traced. Those are named traced_*. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/time.h>
#include <ucontext.h>

#include "burn.h"
#include "cases.h"

static volatile long sink;

KEEP void traced_leaf(void)
{
	sink++;
}

struct large {
	long words[40];
};

struct pair {
	double low, high;
};

KEEP struct pair traced_arguments(struct large large, int count, ...)
{
	struct pair sum = { 0, (double)large.words[39] };
	va_list rest;

	va_start(rest, count);
	while (count--)
		sum.low += va_arg(rest, double) * va_arg(rest, int);
	va_end(rest);
	return sum;
}

KEEP __int128 traced_wide(long high, long low)
{
	return (__int128)(high + sink) << 64 | low;
}

KEEP long double traced_extended(long double value)
{
	return value / 3;
}

static void arguments(void)
{
	/* The first round takes the slow path, and the others the fast one. */
	for (int i = 0; i < 3; i++) {
		struct pair sum =
			traced_arguments((struct large){ .words[39] = 39 }, 10, 1., 1, 2., 1, 3., 1,
					 4., 1, 5., 1, 6., 1, 7., 1, 8., 1, 9., 1, 10., 2);

		errno = EDOM;
		CHECK(sum.low == 65 && sum.high == 39);
		CHECK(traced_wide(5, 6) == ((__int128)5 << 64 | 6));
		CHECK(traced_extended(1) == 1.0L / 3 && errno == EDOM);
	}
}

static jmp_buf target;

KEEP void traced_jump(void)
{
	longjmp(target, 1);
}

KEEP void traced_skipped(void)
{
	traced_jump();
	KEEP_FRAME();
}

KEEP void traced_catcher(void)
{
	if (!setjmp(target))
		traced_skipped();
	traced_leaf();
	KEEP_FRAME();
}

static void jumps(void)
{
	for (int i = 0; i < 100; i++)
		traced_catcher();
}

KEEP long traced_odd(long count);

KEEP long traced_even(long count)
{
	sink++;
	return count ? traced_odd(count - 1) : 1;
}

KEEP long traced_odd(long count)
{
	sink++;
	return count ? traced_even(count - 1) : 0;
}

KEEP void traced_sleep(void)
{
	sleep_ms(HOLD_MS);
}

KEEP void traced_tail(void)
{
	sink++;
	traced_sleep();
}

/* The stack would overflow if the jumps became calls. */
static void tails(void)
{
	traced_tail();
	CHECK(traced_even(599999) == 0);
	traced_leaf();
}

static void note_cleanup(int *const *flag)
{
	**flag = 1;
}

KEEP void traced_pause(void)
{
	pause();
	KEEP_FRAME();
}

KEEP void traced_guarded(int *was_cleaned)
{
	__attribute__((cleanup(note_cleanup))) int *flag = was_cleaned;

	(void)flag;
	traced_pause();
}

static void *await_cancel(void *was_cleaned)
{
	traced_guarded(was_cleaned);
	return NULL;
}

static void cancel(void)
{
	int was_cleaned = 0;
	pthread_t thread = start(await_cancel, &was_cleaned);
	void *result;

	CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
	CHECK(result == PTHREAD_CANCELED && was_cleaned);
}

static ucontext_t scheduler, coroutine;

KEEP long traced_yield(long value)
{
	CHECK(swapcontext(&coroutine, &scheduler) == 0);
	return value + 1;
}

KEEP void traced_coroutine(void)
{
	for (long i = 0; i < 10; i++)
		CHECK(traced_yield(i) == i + 1);
	sink = -1;
}

static void *resume(void *unused)
{
	CHECK(swapcontext(&scheduler, &coroutine) == 0);
	return unused;
}

/* The coroutine is resumed by a new thread each time, so its calls outlive their threads. */
static void coroutines(void)
{
	static char stack[64 << 10];

	CHECK(getcontext(&coroutine) == 0);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, traced_coroutine, 0);
	while (sink != -1)
		join(start(resume, NULL));
}

KEEP void traced_backtrace(void)
{
	void *frames[32];
	int depth = backtrace(frames, LENGTH(frames));
	Dl_info place;

	for (int i = 0; i < depth; i++) {
		if (dladdr(frames[i], &place) && place.dli_sname)
			puts(place.dli_sname);
	}
}

KEEP void traced_outer(void (*inner)(void))
{
	inner();
	KEEP_FRAME();
}

static void backtraces(void)
{
	traced_outer(traced_backtrace);
}

/* The hooks of one burst fit in weft's queue, even if its signals all interrupt the same hook. */
#define BURST_SIGNALS 200
#define BURSTS 5

static volatile sig_atomic_t handled, burst_end;

KEEP void traced_handler(int number)
{
	(void)number;
	if (++handled == burst_end)
		alarm(0); /* This stops the interval timer. */
	traced_leaf();
}

/* Signals land everywhere in the stubs. This prints how often traced_leaf was called. */
static void signals(void)
{
	long calls = 1;

	traced_outer(traced_leaf);
	signal(SIGALRM, traced_handler);
	for (int burst = 0; burst < BURSTS; burst++) {
		burst_end = handled + BURST_SIGNALS;
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
		for (; handled < burst_end; calls++)
			traced_outer(traced_leaf);
		/* A handler that has interrupted a hook is recorded by the next one. */
		traced_leaf();
	}
	printf("%ld\n", calls + handled + BURSTS);
}

KEEP pid_t traced_fork(void)
{
	pid_t child = fork();

	KEEP_FRAME();
	return child;
}

static void forks(void)
{
	pid_t child = traced_fork();

	traced_leaf();
	if (!child)
		exit(0);
	reap(child);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

KEEP void *traced_allocate(void)
{
	sink++;
	return malloc(12345);
}

/* The wrapper that this jumps to has a thunk for its return address. */
KEEP void traced_lock(void)
{
	sink++;
	pthread_mutex_lock(&lock);
}

KEEP void traced_hold(void)
{
	traced_lock();

	pthread_t waiter = keep_waiting(&lock, HOLD_MS);

	pthread_mutex_unlock(&lock);
	join(waiter);
	block = traced_allocate();
}

/* No wrapper sees this, so its stack can only be found from outside. */
KEEP void traced_block(void)
{
	long result = SYS_nanosleep;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(&(struct timespec){ 0, 400000000 }), "S"(0)
			 : "rcx", "r11", "memory");
}

/* This reads the CPU clock seldom, as BURN() does, or a busy machine might take no sample of it. */
KEEP void traced_compute(void)
{
	for (long left_us; (left_us = 200000 - burnt_us()) > 0;) {
		long end_us = clock_us(CLOCK_MONOTONIC) + left_us;

		while (clock_us(CLOCK_MONOTONIC) < end_us) {
			for (int i = 0; i < 2000; i++)
				traced_leaf();
		}
	}
}

KEEP void stacks(void)
{
	traced_outer(traced_hold);
	traced_outer(traced_block);
	traced_outer(traced_compute);
	KEEP_FRAME();
}

/* The library is found only through the RUNPATH of the caller of dlopen(). */
KEEP void *traced_open(void)
{
	sink++;
	return dlopen("libpatch-plugin.so", RTLD_NOW);
}

static void plugins(void)
{
	for (int i = 0; i < 20; i++) {
		void *plugin = traced_open();

		CHECK(plugin && ((int (*)(int))dlsym(plugin, "traced_in_plugin"))(i) == i + 1);
		dlclose(plugin);
	}
}

static inline __attribute__((always_inline)) void inlined_helper(void)
{
	sink += 2;
}

KEEP void traced_request(int ms)
{
	inlined_helper(); /* INLINED */
	sleep_ms(ms);
}

static void quick(void)
{
	traced_request(0);
}

static void slow(void)
{
	traced_request(300);
}

static void stuck(void)
{
	traced_outer(traced_pause);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(arguments),  CASE(jumps),   CASE(tails), CASE(cancel), CASE(coroutines),
		CASE(backtraces), CASE(signals), CASE(forks), CASE(stacks), CASE(plugins),
		CASE(quick),      CASE(slow),    CASE(stuck),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
