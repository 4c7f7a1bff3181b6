/* Cases whose allocations are known by construction. Each kind has a function of its own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>

#include "cases.h"

#define THREADS 4

/* What is stored here has escaped, so the compiler keeps its allocation. */
static void *volatile sink;

static void *keep(void *block)
{
	CHECK(block);
	sink = block;
	return block;
}

static NOINLINE void hello(void)
{
	puts("hello");
}

static NOINLINE void family(void)
{
	void *block;

	free(keep(malloc(1001)));
	free(keep(calloc(2, 501)));
	free(keep(realloc(sink = NULL, 1003)));
	free(keep(reallocarray(sink = NULL, 4, 251)));
	free(keep(memalign(64, 1005)));
	CHECK(posix_memalign(&block, 64, 1006) == 0);
	free(keep(block));
	free(keep(aligned_alloc(16, 1008)));
	free(keep(valloc(1009)));
}

static NOINLINE void whole_pages(void)
{
	free(keep(pvalloc(1010)));
}

static pthread_barrier_t all_hold;

static NOINLINE void churn(void)
{
	for (int i = 0; i < 10000; i++)
		free(keep(malloc(48)));
}

static NOINLINE void pile_up(void)
{
	void *blocks[100];

	for (size_t i = 0; i < LENGTH(blocks); i++)
		blocks[i] = keep(malloc(10000));
	pthread_barrier_wait(&all_hold);
	for (size_t i = 0; i < LENGTH(blocks); i++)
		free(blocks[i]);
}

static NOINLINE void leak(void)
{
	for (int i = 0; i < 3; i++)
		keep(malloc(333)); /* leak */
}

static void *work(void *unused)
{
	churn();
	pile_up();
	leak();
	return unused;
}

static void run_threads(void *(*routine)(void *))
{
	pthread_t started[THREADS];

	for (int i = 0; i < THREADS; i++)
		started[i] = start(routine, NULL);
	for (int i = 0; i < THREADS; i++)
		join(started[i]);
}

static void threads(void)
{
	pthread_barrier_init(&all_hold, NULL, THREADS);
	run_threads(work);
}

static void *_Atomic passed;

/* The blocks are too large for glibc's thread caches, so other threads reuse them at once. */
static NOINLINE void *pass_around(void *unused)
{
	for (int i = 0; i < 20000; i++) {
		free(atomic_exchange(&passed, keep(malloc(2000))));
		free(keep(realloc(keep(malloc(2000)), 50000)));
	}
	return unused;
}

static void reuse(void)
{
	mallopt(M_ARENA_MAX, 1);
	run_threads(pass_around);
	free(passed);
}

/* A block is freed within nanoseconds of its allocation, by another thread. */
static NOINLINE void *swap_blocks(void *unused)
{
	for (int i = 0; i < 200000; i++)
		free(atomic_exchange(&passed, keep(malloc(16))));
	return unused;
}

static void swap(void)
{
	run_threads(swap_blocks);
	free(passed);
}

static NOINLINE void *survive_failure(void)
{
	static volatile size_t too_much = PTRDIFF_MAX;
	void *block = keep(malloc(111));

	sink = block;
	CHECK(!realloc(sink, too_much) && !reallocarray(sink, too_much, 8));
	CHECK(!malloc(too_much) && !calloc(too_much, 8) && errno == ENOMEM);
	return sink;
}

static NOINLINE void grow(void)
{
	void *block = NULL;

	for (size_t size = 1 << 10; size <= 1 << 24; size *= 2)
		block = keep(realloc(block, size));
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): glibc frees it. */
	sink = realloc(block, 0);
}

static void reallocs(void)
{
	survive_failure();
	grow();
}

static NOINLINE void copy_text(void)
{
	keep(strdup(program_invocation_short_name));
}

/* The block is large enough to have a mapping of its own, so no later block takes its address. */
static NOINLINE void *in_parent(void)
{
	return keep(malloc(500000));
}

static void forked(void)
{
	void *inherited = in_parent();
	pid_t child = fork();

	free(inherited);
	if (child == 0) {
		leak();
		_exit(0);
	}
	reap(child);
}

static void replaced(void)
{
	leak();
	execl("/bin/true", "true", NULL);
}

static void late(void)
{
	void *early = in_parent();

	touch("ready");
	await_file("go");
	free(early);
	leak();
}

static void paused(void)
{
	void *early = in_parent();

	touch("ready");
	await_file("go");
	free(early);
	touch("freed");
	await_file("again");
	leak();
}

/* Allocates far more than a ring holds, while the test keeps the collector stopped. */
static void flood(void)
{
	void *early = in_parent();

	touch("ready");
	await_file("go");
	for (int i = 0; i < 10; i++)
		churn();
	free(early);
	touch("freed");
}

static void plugins(void)
{
	const char *paths[] = { "./first.so", "./other.so" };
	void *addresses[2];

	for (int i = 0; i < 2; i++) {
		void *library = dlopen(paths[i], RTLD_NOW);

		CHECK(library && (addresses[i] = dlsym(library, "enter")));
		((void (*)(void))addresses[i])();
		CHECK(dlclose(library) == 0);
	}
	puts(addresses[0] == addresses[1] ? "same address" : "moved");
}

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t outer_lock = PTHREAD_RWLOCK_INITIALIZER;

static NOINLINE void fill(int count, size_t size)
{
	while (count--)
		free(keep(malloc(size))); /* fill */
}

static NOINLINE void update(int count, size_t size, int awaited)
{
	pthread_mutex_lock(&table_lock);

	/* start_blocked() would allocate each time that it looks at the waiter. */
	pthread_t waiter = awaited ? keep_waiting(&table_lock, HOLD_MS) : 0;

	fill(count, size);
	pthread_mutex_unlock(&table_lock);
	if (awaited)
		join(waiter);
}

static NOINLINE void under_locks(void)
{
	pthread_rwlock_rdlock(&outer_lock);
	update(200, 4096, 1);
	fill(7, 64);
	pthread_rwlock_unlock(&outer_lock);
	update(30, 512, 1);
	update(5, 128, 0);
	fill(1000, 16);
	KEEP_FRAME();
}

#define MIX_BLOCKS 1000000

/* Prints how many bytes it allocated. */
static NOINLINE void mix(void)
{
	unsigned seed = 1;
	size_t total = 0;

	for (int i = 0; i < MIX_BLOCKS; i++) {
		size_t size = 100 + rand_r(&seed) % (1 << rand_r(&seed) % 16);

		free(keep(malloc(size)));
		total += size;
	}
	printf("%zu\n", total);
}

static NOINLINE void keep_many(void)
{
	for (int i = 0; i < 1200000; i++)
		keep(malloc(24));
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(hello),     CASE(family),    CASE(whole_pages), CASE(threads),     CASE(reuse),
		CASE(reallocs),  CASE(copy_text), CASE(forked),      CASE(replaced),    CASE(late),
		CASE(paused),    CASE(flood),     CASE(plugins),     CASE(under_locks), CASE(mix),
		CASE(keep_many), CASE(swap),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
