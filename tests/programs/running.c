/*
 * A program that weft attaches to. It makes the file "ready", and does one round of known work each
 * time that "go" appears. Whenever its pointers to libc's functions are the ones that it started
 * with, the file "untouched" exists. It ends at "stop".
 *
 * Its argument is the folder with the libraries early.so, deep.so and late.so.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "cases.h"

#define BLOCKS 100
#define BURN_NS 150000000

struct plugin {
	void *handle;
	void *(*allocate)(size_t size);
	void (*free)(void *block);
};

static const char *folder;
static struct plugin early, deep;
static void *old_blocks[BLOCKS];
static void *deep_block;

static void *(*volatile allocate_hook)(size_t size) = malloc;
static void (*volatile free_hook)(void *block) = free;

static pthread_mutex_t old_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t new_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_computing = true;
static atomic_bool is_reader_busy;
static int idle_pipe[2];

static struct plugin load(const char *name, int flags)
{
	char path[4096];

	snprintf(path, sizeof path, "%s/%s", folder, name);

	void *handle = dlopen(path, RTLD_LAZY | flags);

	CHECK(handle);
	return (struct plugin){ handle, dlsym(handle, "plugin_allocate"),
				dlsym(handle, "plugin_free") };
}

static KEEP void use(void *block)
{
	CHECK(block);
}

#define REPEAT(name, allocation, release)           \
	static KEEP void name(void)                 \
	{                                           \
		for (int i = 0; i < BLOCKS; i++) {  \
			void *block = (allocation); \
                                                    \
			use(block);                 \
			release(block);             \
		}                                   \
	}

static struct plugin late;

REPEAT(allocate_directly, malloc(10), free)
REPEAT(allocate_first_time, calloc(1, 20), free)
REPEAT(allocate_by_pointer, allocate_hook(30), free_hook)
REPEAT(allocate_in_libc, strndup(folder, 3), free)
REPEAT(allocate_in_early_library, early.allocate(50), early.free)
REPEAT(allocate_in_late_library, late.allocate(60), late.free)
REPEAT(allocate_in_thread, malloc(70), free)
REPEAT(allocate_in_old_thread, malloc(75), free)
REPEAT(allocate_in_fork, malloc(80), free)
REPEAT(allocate_after_exec, malloc(90), free)

static void *run_new_thread(void *unused)
{
	allocate_in_thread();
	return unused;
}

/* After the attach, this reaches no wrapper. */
static KEEP void *only_compute(void *unused)
{
	for (volatile unsigned sum = 0; is_computing;)
		sum++;
	return unused;
}

static KEEP void *stay_in_read(void *unused)
{
	char byte = 1;

	while (read(idle_pipe[0], &byte, 1) == 1 && byte) {
		allocate_in_old_thread();
		is_reader_busy = false;
	}
	CHECK(!byte);
	return unused;
}

static KEEP void *wait_from_before(void *unused)
{
	pthread_mutex_lock(&old_lock);
	pthread_mutex_unlock(&old_lock);
	return unused;
}

static KEEP void hold_new_lock(void)
{
	pthread_mutex_lock(&new_lock);

	pthread_t waiter = keep_waiting(&new_lock, HOLD_MS);

	pthread_mutex_unlock(&new_lock);
	join(waiter);
}

#ifdef __x86_64__
__asm__(".symver old_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
int old_cond_signal(void **condition);

/* Only the old version allocates the condition, and keeps a pointer to it. */
static void call_old_version(void)
{
	void *condition[8] = { 0 };

	CHECK(old_cond_signal(condition) == 0 && condition[0]);
	free(condition[0]);
}
#else
#define call_old_version() ((void)0)
#endif

static void start_children(void)
{
	pid_t child = fork();

	if (child == 0) {
		allocate_in_fork();
		_exit(0);
	}
	reap(child);
	CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){ "running", NULL },
			  (char *[]){ "ONLY=this", NULL }) == 0);
	reap(child);
}

static int run_as_child(void)
{
	CHECK(strcmp(environ[0], "ONLY=this") == 0 && !environ[1]);
	allocate_after_exec();
	return 0;
}

static uint64_t cpu_ns_of(pthread_t thread)
{
	struct timespec used;
	clockid_t clock;

	CHECK(pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &used) == 0);
	return used.tv_sec * 1000000000ULL + used.tv_nsec;
}

static void end_what_began_before(pthread_t computer, pthread_t waiter)
{
	for (uint64_t until = cpu_ns_of(computer) + BURN_NS; cpu_ns_of(computer) < until;)
		sleep_ms(5);
	is_computing = false;
	join(computer);
	for (int i = 0; i < BLOCKS; i++)
		free(old_blocks[i]);
	/* That library has libc's allocator, whatever the program's is, and has not freed yet. */
	deep.free(deep_block);
	pthread_mutex_unlock(&old_lock);
	join(waiter);
}

static void do_round(void)
{
	late = load("late.so", 0);
	allocate_directly();
	allocate_first_time();
	allocate_by_pointer();
	allocate_in_libc();
	allocate_in_early_library();
	allocate_in_late_library();
	CHECK(dlclose(late.handle) == 0);
	join(start(run_new_thread, NULL));
	is_reader_busy = true;
	CHECK(write(idle_pipe[1], "+", 1) == 1);
	while (is_reader_busy)
		sleep_ms(1);
	call_old_version();
	hold_new_lock();
	start_children();
}

/* With -fPIE, this reads the GOT each time. */
static KEEP void *address_of_malloc(void)
{
	return (void *)malloc;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return run_as_child();
	folder = argv[1];
	early = load("early.so", 0);
	/* With jemalloc, this library gets another allocator than the program. */
	deep = load("deep.so", dlsym(RTLD_DEFAULT, "mallctl") ? RTLD_DEEPBIND : 0);
	deep_block = deep.allocate(1000);
	for (int i = 0; i < BLOCKS; i++)
		old_blocks[i] = malloc(1000);
	CHECK(pipe(idle_pipe) == 0);
	pthread_mutex_lock(&old_lock);

	void *first_malloc = address_of_malloc();
	pthread_t waiter = start(wait_from_before, NULL);
	pthread_t reader = start(stay_in_read, NULL);
	pthread_t computer = start(only_compute, NULL);

	await_sleepers(&old_lock, 1);
	touch("ready");
	for (; access("stop", F_OK) != 0; sleep_ms(2)) {
		/* This comes first, so that "untouched" is never older than the round. */
		bool has_work = access("go", F_OK) == 0;

		if (address_of_malloc() == first_malloc && (void *)allocate_hook == first_malloc)
			touch("untouched");
		else
			unlink("untouched");
		if (!has_work)
			continue;
		if (is_computing)
			end_what_began_before(computer, waiter);
		do_round();
		unlink("go");
	}
	CHECK(write(idle_pipe[1], "", 1) == 1);
	join(reader);
	return 0;
}
