/*
 * Usage: steps STEP...
 *
 *     drop=ID       becomes that user and group
 *     load=PATH     loads this same source, built as a library
 *     touch=FILE    makes the file
 *     until=FILE    waits until the file exists
 *     allocate      allocates 100 large blocks in ALLOCATOR, the library's if one is loaded
 *     churn         allocates enough small blocks for a few megabytes of exact heap events
 *     deadlock      has two threads deadlock
 *     crash
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef ALLOCATOR
#define ALLOCATOR make_blocks
#endif

#define BLOCKS 100
#define SMALL_BLOCKS 300000

/* Blocks of this size are always sampled. */
#define BLOCK_SIZE (8 << 20)

static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

static __attribute__((noinline)) void ALLOCATOR(void)
{
	for (int i = 0; i < BLOCKS; i++) {
		void *volatile block = malloc(BLOCK_SIZE); /* allocates */

		free(block);
	}
}

void (*allocator)(void) = ALLOCATOR;

static void churn(void)
{
	for (int i = 0; i < SMALL_BLOCKS; i++) {
		void *volatile block = malloc(1 + i % 4096);

		free(block);
	}
}

static void check(int failed, const char *what)
{
	if (failed) {
		perror(what);
		exit(99);
	}
}

static void *take_both(void *reversed)
{
	pthread_mutex_lock(reversed ? &second_lock : &first_lock);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(reversed ? &first_lock : &second_lock);
	return NULL;
}

static void deadlock(void)
{
	pthread_t other;

	pthread_barrier_init(&both_hold, NULL, 2);
	pthread_create(&other, NULL, take_both, &other);
	take_both(NULL);
}

static void take_step(const char *step, const char *value)
{
	if (strcmp(step, "drop") == 0) {
		id_t id = strtoul(value, NULL, 10);

		check(setgroups(0, NULL) || setgid(id) || setuid(id), step);
	} else if (strcmp(step, "load") == 0) {
		void *library = dlopen(value, RTLD_NOW);

		check(!library, step);
		allocator = *(void (**)(void))dlsym(library, "allocator");
	} else if (strcmp(step, "touch") == 0) {
		check(close(creat(value, 0644)), step);
	} else if (strcmp(step, "until") == 0) {
		while (access(value, F_OK) != 0)
			usleep(5000);
	} else if (strcmp(step, "allocate") == 0) {
		allocator();
	} else if (strcmp(step, "churn") == 0) {
		churn();
	} else if (strcmp(step, "deadlock") == 0) {
		deadlock();
	} else {
		check(strcmp(step, "crash") != 0, step);
		abort();
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *value = strchrnul(argv[i], '=');

		if (*value)
			*value++ = '\0';
		take_step(argv[i], value);
	}
	return 0;
}
