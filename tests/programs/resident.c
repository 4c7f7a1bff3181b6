/*
 * Uses memory in known amounts. Each way of using it has a different size, so that a report which
 * mixes two up cannot be right by chance.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE 4096
#define WRITABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define SMALL_BLOCK 2040
#define NOINLINE __attribute__((noinline))

static char table[10 * MIB];
static void *volatile kept;

static NOINLINE char *touch(void *memory, size_t size)
{
	if (!memory || memory == MAP_FAILED)
		abort();
	for (size_t at = 0; at < size; at += PAGE)
		((volatile char *)memory)[at] = 1;
	return memory;
}

static NOINLINE void look_at(const volatile char *memory, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		(void)memory[at];
}

static NOINLINE void *small_blocks(size_t total, size_t size)
{
	void **list = NULL;

	for (size_t i = 0; i < total / size; i++) {
		void **block = memset(malloc(size), 1, size); /* small blocks */

		*block = list;
		list = block;
	}
	return kept = list;
}

/* The newest block stays, so the allocator cannot give the others' pages back. */
static void free_all_but_first(void **list)
{
	for (void **block = *list, **next; block; block = next) {
		next = *block;
		free(block);
	}
}

static NOINLINE char *arena_grow(size_t reserved, size_t touched)
{
	char *arena = mmap(NULL, reserved, WRITABLE, ANONYMOUS, -1, 0); /* arena */

	return touch(arena, touched);
}

static NOINLINE void reserve(size_t size)
{
	kept = mmap(NULL, size, PROT_NONE, ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static NOINLINE void move_break(size_t size)
{
	kept = touch(sbrk((intptr_t)size), size);
}

static NOINLINE void share(size_t size)
{
	kept = touch(mmap(NULL, size, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), size);
}

static NOINLINE void map_file(size_t size, size_t changed)
{
	static const char filling[PAGE] = { 1 };
	int file = open("mapped-file", O_RDWR | O_CREAT | O_TRUNC, 0600);

	for (size_t at = 0; at < size; at += PAGE) {
		if (write(file, filling, PAGE) != PAGE)
			abort();
	}

	char *memory = mmap(NULL, size, WRITABLE, MAP_PRIVATE, file, 0);

	look_at(touch(memory, changed), size);
	unlink("mapped-file");
}

/* libc's own definition is one that no wrapper comes before. */
static void map_unseen(size_t size)
{
	__typeof__(mmap) *map = (__typeof__(mmap) *)dlsym(dlopen("libc.so.6", RTLD_NOW), "mmap");

	touch(map(NULL, size, WRITABLE, ANONYMOUS, -1, 0), size);
}

static void *use_stack(void *used)
{
	char frame[4 * MIB];

	touch(frame, sizeof frame);
	sem_post(used);
	pause();
	return NULL;
}

static void start_deep_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	static sem_t used;

	sem_init(&used, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 16 * MIB);
	pthread_create(&thread, &attributes, use_stack, &used);
	sem_wait(&used);
}

/* The kernel merges the neighbours among these mappings into one. */
static void parts(void)
{
	kept = touch(malloc(24 * MIB), 24 * MIB);
	/* Pages that were only read are not resident. */
	look_at(arena_grow(256 * MIB, 20 * MIB) + 100 * MIB, 32 * MIB);
	kept = calloc(64, MIB);
	map_unseen(7 * MIB);
	reserve(1024 * MIB);
	share(14 * MIB);
	map_file(21 * MIB, 3 * MIB);
	touch(table, sizeof table);
	start_deep_thread();
	small_blocks(8 * MIB, SMALL_BLOCK);
	free_all_but_first(small_blocks(16 * MIB, SMALL_BLOCK));
	move_break(6 * MIB);
}

static NOINLINE char *first_call(size_t size)
{
	return kept = mmap(NULL, size, WRITABLE, ANONYMOUS, -1, 0);
}

static NOINLINE void overlay(char *address, size_t size)
{
	kept = mmap64(address, size, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0);
}

static NOINLINE char *raw_call(size_t size)
{
	return kept = (void *)syscall(SYS_mmap, NULL, size, WRITABLE, ANONYMOUS, -1, 0);
}

static NOINLINE char *enlarge(char *address, size_t before, size_t after)
{
	return kept = mremap(address, before, after, MREMAP_MAYMOVE);
}

static NOINLINE char *set_break(size_t more)
{
	char *before = sbrk(0);

	return kept = brk(before + more) == 0 ? before : NULL;
}

/* At the peak: first_call 100 - 10 - 4, overlay 4, raw_call 7 - 2, enlarge 50 and set_break 3. */
static void calls(void)
{
	char *first = first_call(100 * MIB);

	munmap(first + 20 * MIB, 10 * MIB);
	overlay(first + 50 * MIB, 4 * MIB);
	syscall(SYS_munmap, raw_call(7 * MIB), 2 * MIB);
	set_break(9 * MIB);
	sbrk(-6 * (intptr_t)MIB);
	/* Neither of these two succeeds. */
	first_call(0);
	munmap(first + 1, MIB);
	munmap(enlarge(first_call(MIB), MIB, 50 * MIB), 50 * MIB);
	first_call(30 * MIB);
}

static void spike(void)
{
	munmap(arena_grow(96 * MIB, 96 * MIB), 96 * MIB);
}

static void heap_spike(void)
{
	free(touch(malloc(80 * MIB), 80 * MIB)); /* heap spike */
}

static void many_blocks(void)
{
	small_blocks(48 * MIB, 1016);
	for (int i = 0; i < 160; i++)
		kept = touch(malloc(200 << 10), 200 << 10);
}

static void forks(void)
{
	arena_grow(30 * MIB, 30 * MIB);
	if (fork() == 0) {
		arena_grow(40 * MIB, 40 * MIB);
		/* A child has its pages read from outside, so it stays until it is told to go. */
		getchar();
		_exit(0);
	}
	wait(NULL);
}

/* Maps and touches as many mebibytes as each line of input says. */
static void serve(void)
{
	for (char line[16]; fgets(line, sizeof line, stdin);) {
		size_t size = strtoul(line, NULL, 10) * MIB;

		arena_grow(size, size);
		printf("mapped %s", line);
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "parts", parts },           { "calls", calls },        { "spike", spike },
		{ "heap-spike", heap_spike }, { "blocks", many_blocks }, { "fork", forks },
		{ "serve", serve },
	};

	/* A huge page would make more resident than was touched. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
