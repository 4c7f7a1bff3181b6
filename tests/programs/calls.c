/*
 * Usage: calls CASE [ARG]. Makes calls whose counts and callers are known. Build it with
 * -finstrument-functions, and again with -DPLUGIN=NAME as a shared library.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"
#include "script.h"

#define FUNCTION static __attribute__((noinline))
#define NOT_INSTRUMENTED __attribute__((no_instrument_function))

/* These are volatile, so that no loop is unrolled and no call is specialized. */
static volatile long one = 1;
static volatile long sink;

FUNCTION void leaf(void)
{
	sink++;
}

#ifdef PLUGIN

void PLUGIN(void)
{
	leaf();
}

void (*const entry)(void) = PLUGIN;

#else

static char **arguments;

FUNCTION void f(long count)
{
	while (count--)
		sink++;
}

FUNCTION void slow(void)
{
	f(300000000 * one);
}

FUNCTION void fast(void)
{
	for (long i = 0; i < 1000 * one; i++)
		f(one);
}

/* Prints the nanoseconds of CPU time that slow() used. */
FUNCTION void uneven(void)
{
	long began_us = burnt_us();

	slow();
	printf("%ld\n", (burnt_us() - began_us) * 1000);
	fast();
}

static inline __attribute__((always_inline)) void inner(void)
{
	leaf(); /* LEAF */
}

static inline __attribute__((always_inline)) void outer(void)
{
	inner(); /* INNER */
}

FUNCTION void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
}

FUNCTION long fibonacci(long n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void pong(long depth);

FUNCTION void ping(long depth)
{
	if (depth)
		pong(depth - 1);
	else
		f(1000000 * one);
}

FUNCTION void pong(long depth)
{
	ping(depth);
}

FUNCTION void recursion(void)
{
	descend(100000 * one);
	sink = fibonacci(20 * one);
	ping(50 * one);
}

static sigjmp_buf landing;

FUNCTION void jump(void)
{
	siglongjmp(landing, 1);
}

FUNCTION void skipped(void)
{
	jump();
}

/* Its frame reaches below those that were skipped. */
FUNCTION void stack_user(void)
{
	volatile char room[2000];

	room[one] = 1;
	leaf();
	sink += room[one];
}

FUNCTION void jumps(void)
{
	for (volatile int i = 0; i < 200; i++) {
		if (!sigsetjmp(landing, 0))
			skipped();
		if (i % 2)
			stack_user();
	}
}

/* All of their hooks fit in weft's queue, however long the one that they interrupt has to wait. */
#define STORM_SIGNALS 200

static long handled;

FUNCTION void handler(int number)
{
	leaf();
	if (__atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED) == STORM_SIGNALS)
		alarm(0); /* This stops the interval timer. */
	if (number == SIGUSR2)
		jump();
}

FUNCTION void busy(void)
{
	sink++;
}

/*
 * Most of the signals arrive inside a hook. Prints how many there were, and the calls of busy().
 * ARG is their period in microseconds, for a machine whose handlers take longer than the usual one.
 */
FUNCTION void storm(void)
{
	long period_us = arguments[0] ? strtol(arguments[0], NULL, 10) : 200;
	struct itimerval often = { { 0, period_us }, { 0, period_us } };
	long calls = 0;

	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; __atomic_load_n(&handled, __ATOMIC_RELAXED) < STORM_SIGNALS; calls++)
		busy();
	signal(SIGALRM, SIG_IGN);
	printf("%ld %ld\n", handled, calls);
}

FUNCTION void signals(void)
{
	stack_t other = { .ss_sp = malloc(1 << 18), .ss_size = 1 << 18 };
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	CHECK(sigaltstack(&other, NULL) == 0);
	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
	for (volatile int i = 0; i < 10; i++) {
		raise(SIGUSR1);
		if (!sigsetjmp(landing, 1))
			raise(SIGUSR2);
		stack_user();
	}
}

static ucontext_t scheduler, contexts[2];

FUNCTION void yield(int id)
{
	CHECK(swapcontext(&contexts[id], &scheduler) == 0);
}

FUNCTION void produce(void)
{
	for (long i = 0; i < 50 * one; i++) {
		yield(0);
		leaf();
	}
}

FUNCTION void consume(void)
{
	for (long i = 0; i < 50 * one; i++) {
		yield(1);
		stack_user();
	}
}

FUNCTION void resume(int id)
{
	CHECK(swapcontext(&scheduler, &contexts[id]) == 0);
}

/* One stack is on the heap, and the other inside the thread's own. */
FUNCTION void coroutines(void)
{
	char stack[1 << 17];

	for (int id = 0; id < 2; id++) {
		CHECK(getcontext(&contexts[id]) == 0);
		contexts[id].uc_stack.ss_sp = id ? stack : malloc(sizeof stack);
		contexts[id].uc_stack.ss_size = sizeof stack;
		contexts[id].uc_link = &scheduler;
		makecontext(&contexts[id], id ? consume : produce, 0);
	}
	for (long turn = 0; turn < 102 * one; turn++) {
		resume(turn % 2);
		busy();
	}
}

FUNCTION void quit(void)
{
	pthread_exit(NULL);
}

FUNCTION void *work(void *count)
{
	pthread_setname_np(pthread_self(), (long)count == 3 ? "third" : "worker");
	for (long i = 0; i < (long)count; i++)
		leaf();
	quit();
	return NULL;
}

FUNCTION void afterwards(void){ BURN(200) }

FUNCTION void threads(void)
{
	for (long count = 1; count <= 40; count++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, work, (void *)count) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
	}
	afterwards();
}

FUNCTION pid_t split(void)
{
	return fork();
}

FUNCTION void forks(void)
{
	int status;

	leaf();

	pid_t child = split();

	if (child == 0) {
		stack_user();
		exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Each library is loaded at the address of the one before. */
FUNCTION void plugins(void)
{
	for (char **path = arguments; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);

		CHECK(library);
		(*(void (**)(void))dlsym(library, "entry"))();
		CHECK(dlclose(library) == 0);
	}
}

/* No pair repeats on a path, so each of the 349,525 calls has a path of its own. */
#define LEVEL(name, next)        \
	FUNCTION void name(void) \
	{                        \
		next();          \
		next();          \
		next();          \
		next();          \
	}

LEVEL(level8, leaf)
LEVEL(level7, level8)
LEVEL(level6, level7)
LEVEL(level5, level6)
LEVEL(level4, level5)
LEVEL(level3, level4)
LEVEL(level2, level3)
LEVEL(level1, level2)
LEVEL(many_paths, level1)

FUNCTION void die(void)
{
	usleep(50000);
	raise(SIGKILL);
}

FUNCTION void killed(void)
{
	fast();
	die();
}

FUNCTION void brief(void)
{
	for (long i = 0; i < 100000 * one; i++)
		leaf();
	afterwards();
}

/* Creates the file NAME.ready, and waits until there is NAME. */
static NOT_INSTRUMENTED void synchronize(const char *name)
{
	char ready[32];

	snprintf(ready, sizeof ready, "%s.ready", name);
	fclose(fopen(ready, "w"));
	while (access(name, F_OK) != 0)
		usleep(1000);
}

FUNCTION void pause_at(const char *name)
{
	synchronize(name);
	leaf();
}

FUNCTION void stages(void)
{
	pause_at("first");
	stack_user();
	pause_at("second");
	busy();
	pause_at("third");
	stack_user();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
#define CASE(name)          \
	{                   \
#name, name \
	}
		CASE(uneven),  CASE(recursion), CASE(jumps),      CASE(storm),   CASE(signals),
		CASE(threads), CASE(forks),     CASE(coroutines), CASE(plugins), CASE(killed),
		CASE(stages),  CASE(brief),     CASE(many_paths),
	};

	CHECK(argc > 1);
	arguments = argv + 2;
	if (strcmp(argv[1], "inlined") == 0) {
		outer(); /* FIRST */
		outer(); /* SECOND */
		return 0;
	}
	for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	errx(2, "no case is named %s", argv[1]);
}

#endif
