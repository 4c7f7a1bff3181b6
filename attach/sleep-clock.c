#include "attach/sleep-clock.h"

#include <sched.h>

#include "analysis/for-each.h"
#include "weft/clock.h"

/* By how much each CPU's clock is behind CLOCK_MONOTONIC, as an int64_t. */
static GArray *lags;

/* The line has milliseconds with six decimals. */
static uint64_t parse_last_run(const char *text)
{
	const char *line = text ? strstr(text, "\nse.exec_start ") : NULL;
	char *at = line ? strchr(line, ':') : NULL;

	if (!at)
		return 0;

	uint64_t milliseconds = g_ascii_strtoull(at + 1, &at, 10);

	return milliseconds * NS_PER_MS + (*at == '.' ? g_ascii_strtoull(at + 1, NULL, 10) : 0);
}

/* The time of a thread that runs lags by up to a tick, unless it has just read its CPU clock. */
static void measure_lag(void)
{
	g_autofree char *text = NULL;
	struct timespec unused;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &unused);
	g_file_get_contents("/proc/thread-self/sched", &text, NULL, NULL);

	uint64_t now = parse_last_run(text);
	int64_t lag = (int64_t)(clock_monotonic_ns() - now);

	if (now)
		g_array_append_val(lags, lag);
}

void sleep_clock_calibrate(void)
{
	cpu_set_t allowed, one;

	if (lags || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
		return;
	lags = g_array_new(false, false, sizeof(int64_t));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &allowed) && sched_setaffinity(0, sizeof one, &one) == 0)
			measure_lag();
	}
	sched_setaffinity(0, sizeof allowed, &allowed);
}

uint64_t sleep_clock_last_run(const RemoteProcess *process, pid_t tid)
{
	g_autofree char *text = remote_process_file(process, tid, "sched");
	cpu_set_t ours, theirs, both;

	if (sched_getaffinity(0, sizeof ours, &ours) != 0 ||
	    sched_getaffinity(tid, sizeof theirs, &theirs) != 0)
		return 0;
	/* The clock of a CPU that we may not use is unknown. */
	CPU_AND(&both, &ours, &theirs);
	return CPU_EQUAL(&both, &theirs) ? parse_last_run(text) : 0;
}

uint64_t sleep_clock_elapsed_ns(uint64_t last_run)
{
	int64_t now = (int64_t)clock_monotonic_ns();
	int64_t least = INT64_MAX;

	if (!lags || !last_run)
		return 0;
	for_each_element(const int64_t *, lag, lags) {
		int64_t elapsed = now - *lag - (int64_t)last_run;

		/* A clock that has not reached that time yet cannot be the right one. */
		if (elapsed >= -(int64_t)(10 * NS_PER_MS))
			least = MIN(least, MAX(elapsed, 0));
	}
	return least == INT64_MAX ? 0 : least;
}
