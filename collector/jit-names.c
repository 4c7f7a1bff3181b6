#include "collector/jit-names.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "collector/perf-map.h"
#include "os/descriptor.h"
#include "os/proc.h"
#include "privileges/safe-path.h"

#define OPEN_INTERVAL_US (G_USEC_PER_SEC / 10)
#define UNNAMED_MAX (1 << 18)

/* Reading the file may take this share of the time, however the process changes it. */
#define PAUSE_TO_READING_RATIO 4
#define FREE_READING_US (G_USEC_PER_SEC / 10)

struct JitNames {
	struct drain *drain;
	MonitoredProcess *process;
	pid_t pid;
	pid_t own_pid;
	Descriptor folder; /* The process's /tmp, or -1 if that is the collector's own. */
	time_t started;    /* When the process started, or a later time at which it ran. */

	PerfMap *map;        /* A range's mark is the last epoch in which it was emitted. */
	GHashTable *unnamed; /* The addresses that the map lacked. NULL until it is first asked. */
	bool has_new_ranges;
	bool has_reused_address;
	gint64 next_open_us;
	gint64 next_reading_us;
};

/* /proc/PID/root goes away with the process, and the JVM writes its file only as it exits. */
static int open_private_tmp(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root/tmp", pid);
	struct stat theirs, ours;

	if (lstat(path, &theirs) != 0 ||
	    (stat("/tmp", &ours) == 0 && theirs.st_dev == ours.st_dev &&
	     theirs.st_ino == ours.st_ino))
		return -1;
	return open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* A process may have run for long before the recording began. */
static void read_start_time(JitNames *names)
{
	const unsigned start_field = 20; /* It is counted from the end of the command's name. */
	g_autofree char *stat = proc_read(names->pid, "stat");
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", 0);
	struct timespec uptime;

	if (g_strv_length(fields) <= start_field || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
		return;

	time_t age = uptime.tv_sec - strtoll(fields[start_field], NULL, 10) / sysconf(_SC_CLK_TCK);

	names->started = MIN(names->started, time(NULL) - age);
}

/* Anyone can create a file in /tmp, and an earlier process with this pid may have left one. */
static bool is_own_file(const JitNames *names, const Credentials *user, int handle)
{
	const time_t rounding = 2;
	struct stat status;

	return fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
	       (status.st_uid == user->uid || status.st_uid == 0) &&
	       status.st_mtime + rounding >= names->started;
}

/* The first open has no effect, even on a device or a FIFO, and follows no link. */
static void open_map(JitNames *names)
{
	const Credentials *user = process_monitor_user(names->process);
	g_autofree char *path =
		g_strdup_printf("%sperf-%d.map", names->folder < 0 ? "/tmp/" : "", names->own_pid);
	g_auto(Descriptor) handle =
		credentials_open(user, names->folder, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	names->next_open_us = g_get_monotonic_time() + OPEN_INTERVAL_US;
	if (handle < 0 || !is_own_file(names, user, handle))
		return;

	g_autofree char *pinned = safe_path_of(handle);
	int file = credentials_open(user, AT_FDCWD, pinned, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (file < 0)
		return;
	g_clear_pointer(&names->map, perf_map_free);
	names->map = perf_map_new(file);
}

/* Returns false if the map may be out of date. */
static bool read_map(JitNames *names, bool is_urgent)
{
	gint64 now = g_get_monotonic_time();
	uint32_t replaced_epoch = 0;

	if (!is_urgent && now < names->next_reading_us)
		return false;
	if ((!names->map || perf_map_is_deleted(names->map)) &&
	    (is_urgent || now >= names->next_open_us))
		open_map(names);
	if (!names->map)
		return false;
	if (!perf_map_update(names->map, &replaced_epoch))
		return true;
	names->has_new_ranges = true;
	names->has_reused_address |= replaced_epoch == drain_epoch(names->drain);

	gint64 taken_us = g_get_monotonic_time() - now;

	names->next_reading_us = MAX(names->next_reading_us, now - FREE_READING_US) +
				 PAUSE_TO_READING_RATIO * taken_us;
	return true;
}

/* Returns whether the map has the address. Its signature is that of a GHRFunc. */
static gboolean emit_name(void *address, void *value G_GNUC_UNUSED, void *data)
{
	JitNames *names = data;
	JitRange *range = perf_map_find(names->map, GPOINTER_TO_SIZE(address));

	if (range && range->mark != drain_epoch(names->drain)) {
		range->mark = drain_epoch(names->drain);
		drain_name_code(names->drain, range->start, range->end - range->start, range->name);
	}
	return range != NULL;
}

static void on_address(uint64_t address, void *data)
{
	JitNames *names = data;

	if (!names->unnamed) {
		names->unnamed = g_hash_table_new(NULL, NULL);
		read_start_time(names);
	}
	if (!(read_map(names, false) && emit_name(GSIZE_TO_POINTER(address), NULL, names)) &&
	    g_hash_table_size(names->unnamed) < UNNAMED_MAX) {
		g_hash_table_add(names->unnamed, GSIZE_TO_POINTER(address));
		names->has_new_ranges |= g_get_monotonic_time() < names->next_reading_us;
	}
}

JitNames *jit_names_new(struct drain *drain, MonitoredProcess *process, pid_t pid, pid_t own_pid)
{
	JitNames *names = g_new(JitNames, 1);

	*names = (JitNames){
		.drain = drain,
		.process = process,
		.pid = pid,
		.own_pid = own_pid,
		.folder = open_private_tmp(pid),
		.started = time(NULL),
	};
	drain_watch_generated_code(drain, on_address, names);
	return names;
}

void jit_names_free(JitNames *names)
{
	descriptor_close(&names->folder);
	g_clear_pointer(&names->map, perf_map_free);
	g_clear_pointer(&names->unnamed, g_hash_table_unref);
	g_free(names);
}

void jit_names_update(JitNames *names, bool is_last_pass)
{
	if (!names->unnamed || !read_map(names, is_last_pass))
		return;
	if (names->has_new_ranges)
		g_hash_table_foreach_remove(names->unnamed, emit_name, names);
	/* A stack that has been defined may now stand for other functions. */
	if (names->has_reused_address)
		drain_forget_stacks(names->drain);
	names->has_new_ranges = names->has_reused_address = false;
}
