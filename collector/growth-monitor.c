#include "collector/growth-monitor.h"

#include "analysis/trace/folder.h"
#include "os/notice.h"
#include "weft/clock.h"
#include "weft/min-wait.h"

/* Growth is fast if a window has this much. A short burst, such as a start-up's, has less. */
#define WINDOW_BYTES (32 << 20)
#define WINDOW_NS (32 * NS_PER_S)

#define REPEAT_AFTER_NS (5 * NS_PER_S)

#define GENERAL_REMEDY "--max-size or --flight-recorder would limit it"

static const struct {
	const char *name;
	const char *remedy;
} causes[GROWTH_CAUSES] = {
	[GROWTH_SHORT_WAITS] = { "short waits",
				 "--min-wait=" G_STRINGIFY(
					 MIN_WAIT_SUGGESTED_US) "us would sum them up" },
	[GROWTH_OTHER_WAITS] = { "waits", GENERAL_REMEDY },
	[GROWTH_ALL_LOCKS] = { "--locks=all", "--locks=contended would record less" },
	[GROWTH_EXACT_HEAP] = { "--heap=exact", "--heap=sample would record less" },
	[GROWTH_SAMPLED_HEAP] = { "heap samples", "a larger --heap=sample:SIZE would take fewer" },
	[GROWTH_CALL_TRACE] = { "--calls=trace",
				"--min-duration or --calls=profile would record less" },
	[GROWTH_CALL_TALLIES] = { "the counts of calls", "--depth would record fewer" },
	[GROWTH_CPU_SAMPLES] = { "CPU samples", "a lower --cpu=HZ would take fewer" },
	[GROWTH_BLOCKING_CALLS] = { "blocking calls", "--waits=off would leave them out" },
	[GROWTH_MEMORY] = { "mappings and their pages", "--memory=off would leave them out" },
};

static struct {
	/* The totals when the window began. */
	uint64_t began;
	uint64_t emitted[GROWTH_CAUSES];
	uint64_t written;

	char *finding; /* The rate, the cause and the remedy. It is NULL until the user is told. */
	uint64_t told;
} growth;

/* A cause is named only if it has more than half of the @bytes. */
static char *explain(const Plan *plan, const uint64_t *grown, uint64_t emitted, uint64_t bytes)
{
	for (enum growth_cause cause = 0; cause < GROWTH_CAUSES; cause++) {
		if (causes[cause].name && grown[cause] > bytes / 2)
			return g_strdup_printf(", mostly from %s; %s", causes[cause].name,
					       causes[cause].remedy);
	}
	if (plan->events && !plan->pids && emitted < bytes / 2)
		return g_strdup(
			", mostly from the program's own events; --events could name fewer");
	return g_strdup("; " GENERAL_REMEDY);
}

void growth_monitor_check(const Plan *plan, const uint64_t emitted[GROWTH_CAUSES], uint64_t written)
{
	uint64_t now = clock_monotonic_ns();
	uint64_t grown[GROWTH_CAUSES];
	uint64_t total = 0;

	if (growth.finding || plan->flight_bytes || plan->disk_bytes)
		return;
	if (!growth.began || now - growth.began > WINDOW_NS) {
		growth.began = now;
		memcpy(growth.emitted, emitted, sizeof growth.emitted);
		growth.written = written;
		return;
	}
	for (enum growth_cause cause = 0; cause < GROWTH_CAUSES; cause++)
		total += grown[cause] = emitted[cause] - growth.emitted[cause];

	uint64_t bytes = MAX(total, written - growth.written);

	if (bytes < WINDOW_BYTES)
		return;

	g_autofree char *rate = folder_format_size(
		(uint64_t)((double)bytes * NS_PER_S / (double)(now - growth.began)));
	g_autofree char *explanation = explain(plan, grown, total, bytes);

	growth.finding = g_strconcat(rate, "/s", explanation, NULL);
	growth.told = now;
	notice_print("the trace is growing by %s", growth.finding);
}

void growth_monitor_finish(void)
{
	if (growth.finding && clock_monotonic_ns() - growth.told > REPEAT_AFTER_NS)
		notice_print("at times the trace grew by %s", growth.finding);
}
