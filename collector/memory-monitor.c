#include "collector/memory-monitor.h"

#include <glib.h>

#include "collector/live-mappings.h"
#include "probes/drain/memory-drain.h"
#include "resident/page-list.h"
#include "resident/resident-size.h"

/* The time between two readings of the size grows from the first to the second while it is still.
 */
#define POLL_MIN_NS (4 * NS_PER_MS)
#define POLL_MAX_NS (32 * NS_PER_MS)

/* With many images, each is read less often. */
#define POLL_NS_PER_IMAGE (2 * NS_PER_MS)

/* The lists may use one part in this many of a CPU, and save up this much for a burst. */
#define BUDGET_RATIO 200
#define SAVINGS_MAX_NS (50 * NS_PER_MS)

/* Lists for snapshots and chunks may take one part in this many of the time besides. */
#define CUT_BUDGET_RATIO 50

/* Most processes that are this young and small are about to end, and are left alone. */
#define YOUNG_NS (50 * NS_PER_MS)
#define SMALL_SIZE (16 << 20)

/* The last list stands for the end if the process is killed, so it is kept about this fresh. */
#define CHANGED_LIST_AGE_NS (250 * NS_PER_MS)
#define LIST_AGE_MAX_NS (30 * NS_PER_S)

/* In a snapshot a list needs the older mappings before it. Lists that are close can share them. */
#define REPEAT_INTERVAL_NS NS_PER_S

struct MemoryMonitor {
	pid_t pid;
	char folder[48]; /* The one in /proc that shows the process's memory. */
	struct arena_memory *shared;
	struct drain *drain;
	LiveMappings *mappings; /* It is NULL unless the trace is cut into pieces. */
	uint64_t next_repeat;
	uint64_t began;
	uint64_t next_poll;
	uint64_t poll_ns;
	uint64_t total;         /* The size at the last reading. */
	uint64_t next_cut_list; /* A cut before this time gets no list of its own. */
	uint64_t listed_at;
	uint64_t listed_total; /* The size at the last list. */
	uint64_t tried;        /* The highest size at which a list was begun. */
};

static struct {
	unsigned count;
	uint64_t paid_until; /* The budget up to this time has been spent. */
	struct page_list list;
} monitors;

MemoryMonitor *memory_monitor_new(pid_t pid, struct arena *arena, struct drain *drain,
				  bool has_pieces)
{
	MemoryMonitor *monitor = g_new(MemoryMonitor, 1);

	*monitor = (MemoryMonitor){
		.pid = pid, .shared = &arena->memory, .drain = drain, .began = clock_monotonic_ns()
	};
	g_snprintf(monitor->folder, sizeof monitor->folder, "/proc/%d", pid);
	if (has_pieces)
		monitor->mappings = live_mappings_new(drain);
	monitors.count++;
	return monitor;
}

/* A main thread that has exited shows no memory, but any living thread does. */
static bool read_through_other_thread(MemoryMonitor *monitor, struct resident_size *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", monitor->pid);
	g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);

	for (const char *tid; tasks && (tid = g_dir_read_name(tasks));) {
		g_snprintf(monitor->folder, sizeof monitor->folder, "%s/%s", path, tid);
		if (resident_size_read(&monitors.list.lines, monitor->folder, size))
			return true;
	}
	return false;
}

static bool is_leaving(const MemoryMonitor *monitor)
{
	return CMM_LOAD_SHARED(monitor->shared->is_leaving);
}

/* The second check catches an exec meanwhile, after which the size is another program's. */
static bool read_size(MemoryMonitor *monitor, struct resident_size *size)
{
	return !is_leaving(monitor) &&
	       (resident_size_read(&monitors.list.lines, monitor->folder, size) ||
		read_through_other_thread(monitor, size)) &&
	       !is_leaving(monitor);
}

/* Whether @size is higher than @before by more than @percent, and by more than a few pages. */
static bool exceeds(uint64_t size, uint64_t before, unsigned percent)
{
	return size > before && size - before > MAX(before / 100 * percent, percent * (64 << 10));
}

static uint64_t highest_listed(const MemoryMonitor *monitor)
{
	return CMM_LOAD_SHARED(monitor->shared->listed_bytes);
}

static uint64_t own_cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return timespec_to_ns(used);
}

/* Returns the CPU time that it took. */
static uint64_t list_pages(MemoryMonitor *monitor)
{
	uint64_t used_before = own_cpu_ns();
	struct page_list *list = &monitors.list;
	struct resident_size after;

	monitor->listed_at = clock_monotonic_ns();
	monitor->listed_total = monitor->total;
	monitor->tried = MAX(monitor->tried, monitor->total);
	if (monitor->mappings && monitor->listed_at >= monitor->next_repeat) {
		live_mappings_emit(monitor->mappings);
		monitor->next_repeat = monitor->listed_at + REPEAT_INTERVAL_NS;
	}
	list->write = memory_drain_add_pages;
	list->data = monitor->drain;
	list->own_start = CMM_LOAD_SHARED(monitor->shared->own_start);
	list->own_end = CMM_LOAD_SHARED(monitor->shared->own_end);
	/* If much was released meanwhile, the list is true of no moment. */
	if (page_list_read(list, monitor->folder) && read_size(monitor, &after) &&
	    !exceeds(list->resident, after.total, 10) &&
	    !exceeds(monitor->total, list->resident, 10)) {
		page_list_finish(list);
		CMM_STORE_SHARED(monitor->shared->listed_bytes,
				 MAX(list->resident, highest_listed(monitor)));
	}
	return own_cpu_ns() - used_before;
}

/* Half of the savings are kept for the moment at which a rise ends, because that may be the peak.
 */
static void list_pages_in_budget(MemoryMonitor *monitor, bool is_rising, uint64_t now)
{
	uint64_t earliest = now - MIN(now, SAVINGS_MAX_NS * BUDGET_RATIO);

	if (now >= monitors.paid_until + (is_rising ? SAVINGS_MAX_NS / 2 * BUDGET_RATIO : 0))
		monitors.paid_until =
			MAX(monitors.paid_until, earliest) + list_pages(monitor) * BUDGET_RATIO;
}

static bool is_list_due(const MemoryMonitor *monitor, bool is_rising, uint64_t now)
{
	uint64_t total = monitor->total;
	uint64_t age_ns = now - monitor->listed_at;

	if (now < monitor->began + YOUNG_NS && total < SMALL_SIZE)
		return false;
	if (exceeds(total, highest_listed(monitor), is_rising ? 5 : 1) || age_ns > LIST_AGE_MAX_NS)
		return true;
	return age_ns > CHANGED_LIST_AGE_NS && (exceeds(total, monitor->listed_total, 5) ||
						exceeds(monitor->listed_total, total, 5));
}

/*
 * A process that has grown by an eighth is listed whatever the budget. All such lists together cost
 * nine times as much as the longest, which is less than the process's page faults did.
 */
static bool has_outgrown(const MemoryMonitor *monitor)
{
	return monitor->total >= SMALL_SIZE &&
	       monitor->total - monitor->total / 9 > MAX(highest_listed(monitor), monitor->tried);
}

void memory_monitor_check(MemoryMonitor *monitor, bool is_cut)
{
	uint64_t now = clock_monotonic_ns();
	struct resident_size size;

	if (monitor && monitor->mappings)
		live_mappings_update(monitor->mappings);
	if (!monitor || (now < monitor->next_poll && !is_cut) ||
	    !memory_drain_is_on(monitor->drain))
		return;

	bool is_read = read_size(monitor, &size);
	bool is_still = !is_read || size.total == monitor->total;
	bool is_rising = is_read && size.total > monitor->total;

	monitor->poll_ns = CLAMP(is_still ? 2 * monitor->poll_ns : 0, POLL_MIN_NS, POLL_MAX_NS);
	monitor->next_poll = now + MAX(monitor->poll_ns, monitors.count * POLL_NS_PER_IMAGE);
	if (!is_read)
		return;
	/* A child that is large from its fork has not grown, and there may be hundreds of those. */
	if (!monitor->total && CMM_LOAD_SHARED(monitor->shared->is_forked))
		monitor->tried = size.total;
	monitor->total = size.total;
	memory_drain_add_size(monitor->drain, &size);
	if (is_cut)
		monitor->next_repeat = 0;
	if (is_cut && now >= monitor->next_cut_list)
		monitor->next_cut_list = now + list_pages(monitor) * CUT_BUDGET_RATIO;
	else if (has_outgrown(monitor))
		list_pages(monitor);
	else if (is_list_due(monitor, is_rising, now))
		list_pages_in_budget(monitor, is_rising, now);
}

void memory_monitor_free(MemoryMonitor *monitor, bool is_running)
{
	if (!monitor)
		return;
	monitor->next_cut_list = 0;
	if (is_running)
		memory_monitor_check(monitor, true);
	g_clear_pointer(&monitor->mappings, live_mappings_free);
	monitors.count--;
	g_free(monitor);
}
