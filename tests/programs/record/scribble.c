/*
 * Usage: scribble random|zeroes|ones|sparse SEED
 * Overwrites its own arena, as a wild pointer might, while its threads contend.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS 3
#define ROUNDS 30
#define CHANGES_PER_ROUND 12

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile uint64_t *arena;
static size_t words;
static uint64_t seed;

static uint64_t next_random(void)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return seed ^ seed >> 32;
}

static void *contend(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&the_lock);
		usleep(20);
		pthread_mutex_unlock(&the_lock);
		usleep(20);
	}
	return unused;
}

static void find_arena(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (maps && fgets(line, sizeof line, maps)) {
		char *rest;
		uintptr_t start = strtoul(line, &rest, 16);

		if (strstr(line, "weft-arena")) {
			arena = (uint64_t *)start;
			words = (strtoul(rest + 1, NULL, 16) - start) / sizeof *arena;
			fclose(maps);
			return;
		}
	}
	exit(99);
}

/* Wholly random values are the easiest to reject, so most of these are plausible. */
static uint64_t corrupt(uint64_t word)
{
	switch (next_random() % 5) {
	case 0:
		return word ^ 1ULL << next_random() % 64;
	case 1:
		return word + next_random() % 64 * 48;
	case 2:
		return UINT64_MAX;
	case 3:
		return 0;
	default:
		return next_random();
	}
}

/* Aims near the words that are in use, since most of the arena is not. The magic is word 0. */
static void change_a_few_words(void)
{
	size_t page_words = sysconf(_SC_PAGESIZE) / sizeof *arena;

	for (int changes = 0; changes < CHANGES_PER_ROUND;) {
		size_t word = next_random() % (words - 2);
		unsigned char resident = 0;

		mincore((void *)&arena[word - word % page_words], 1, &resident);
		for (int i = 0; resident & 1 && i < 8 && !arena[word]; i++)
			word = (word - word % page_words + next_random() % page_words) %
			       (words - 2);
		if (resident & 1 && arena[word]) {
			word += word ? next_random() % 2 : 1;
			arena[word] = corrupt(arena[word]);
			changes++;
		}
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		return 2;
	seed = strtoul(argv[2], NULL, 10);
	find_arena();
	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, contend, NULL);
	/* With some seeds, the damage comes before the collector first reads the arena. */
	usleep(seed % 3 * 25000);

	if (strcmp(argv[1], "sparse") == 0) {
		for (int i = 0; i < ROUNDS; i++) {
			change_a_few_words();
			usleep(3000);
		}
	} else {
		uint64_t fill = strcmp(argv[1], "ones") == 0 ? UINT64_MAX : 0;
		uint64_t mask = strcmp(argv[1], "random") == 0 ? UINT64_MAX : 0;

		for (size_t i = 0; i < words; i++)
			arena[i] = fill | (next_random() & mask);
	}
	usleep(30000);
	return 0;
}
