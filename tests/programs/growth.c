/*
 * Stands for a service with a slow leak among memory that is in order. It runs until the file
 * "stop" exists, and then prints how many blocks it has leaked.
 *
 *   leak_session   loses 256 KiB four times a second
 *   append_log     grows one block with realloc, by 32 KiB as often
 *   fill_cache     allocates 3 MiB at the start, and keeps it
 *   load_settings  allocates 5 MiB at the start, and frees 4 MiB of it once "reload" exists
 *   churn          frees all that it allocates. Once "flood" exists, it fills any flight recorder
 */
#define _GNU_SOURCE
#include "cases.h"

#define KIB 1024
#define STEP_MS 250

static void *volatile sink;
static void *settings[5];
static void *log_text;

static NOINLINE void leak_session(void)
{
	sink = malloc(256 * KIB);
}

static NOINLINE void append_log(size_t size)
{
	sink = log_text = realloc(log_text, size);
}

static NOINLINE void fill_cache(void)
{
	for (volatile int i = 0; i < 3 * KIB; i++)
		sink = malloc(KIB);
}

static NOINLINE void load_settings(void)
{
	for (volatile size_t i = 0; i < LENGTH(settings); i++)
		sink = settings[i] = malloc(KIB * KIB);
}

static NOINLINE void churn(int count)
{
	for (int i = 0; i < count; i++)
		free(sink = malloc(16 + i % 1000));
}

static long now_ms(void)
{
	struct timespec now = in_ms(CLOCK_MONOTONIC, 0);

	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(void)
{
	long began = now_ms();
	long steps = 0;
	int flood_rounds = 0;

	fill_cache();
	load_settings();
	while (access("stop", F_OK) != 0) {
		/* It goes by the clock, so that the rate holds on a busy machine. */
		for (; steps < (now_ms() - began) / STEP_MS; steps++) {
			leak_session();
			append_log((steps + 1) * 32 * KIB);
		}
		if (steps >= 12)
			touch("grown");
		if (unlink("flood") == 0)
			flood_rounds = 70;
		/* A flood comes in rounds, so that the leak goes on however long it takes. */
		if (flood_rounds) {
			churn(10000);
			if (--flood_rounds == 0)
				touch("flooded");
			continue;
		}
		if (unlink("reload") == 0) {
			for (size_t i = 1; i < LENGTH(settings); i++)
				free(settings[i]);
			touch("reloaded");
		}
		churn(10);
		sleep_ms(10);
	}
	printf("%ld\n", steps);
	return 0;
}
