#include "cli/options/progress.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define DELAY_US (G_USEC_PER_SEC / 2)
#define INTERVAL_US (G_USEC_PER_SEC / 5)
#define CLEAR_TO_END "\033[K"

static GThread *ticker;
static GMutex mutex;
static GCond stopping;
static bool is_stopping;
static atomic_uint percent_read;

static void note_progress(unsigned percent)
{
	percent_read = percent;
}

static void show(int64_t seconds)
{
	unsigned percent = percent_read;

	if (percent < LOAD_ALL_READ)
		dprintf(STDERR_FILENO, "\rweft: reading the trace, %u%% (%d s)" CLEAR_TO_END,
			percent, (int)seconds);
	else
		dprintf(STDERR_FILENO, "\rweft: finding names and adding up (%d s)" CLEAR_TO_END,
			(int)seconds);
}

static void *tick(G_GNUC_UNUSED void *data)
{
	int64_t began_us = g_get_monotonic_time();
	int64_t next_us = began_us + DELAY_US;
	bool is_shown = false;

	g_mutex_lock(&mutex);
	while (!is_stopping) {
		if (g_cond_wait_until(&stopping, &mutex, next_us))
			continue;
		show((g_get_monotonic_time() - began_us) / G_USEC_PER_SEC);
		is_shown = true;
		next_us = g_get_monotonic_time() + INTERVAL_US;
	}
	g_mutex_unlock(&mutex);
	if (is_shown)
		dprintf(STDERR_FILENO, "\r" CLEAR_TO_END);
	return NULL;
}

LoadProgress *progress_start(void)
{
	if (!isatty(STDERR_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
		return NULL;
	is_stopping = false;
	percent_read = 0;
	ticker = g_thread_try_new("weft-progress", tick, NULL, NULL);
	return ticker ? note_progress : NULL;
}

void progress_stop(void)
{
	if (!ticker)
		return;
	g_mutex_lock(&mutex);
	is_stopping = true;
	g_cond_signal(&stopping);
	g_mutex_unlock(&mutex);
	g_thread_join(g_steal_pointer(&ticker));
}
