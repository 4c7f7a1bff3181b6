#include "collector/disk-monitor.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "analysis/trace/folder.h"
#include "analysis/trace/marker.h"
#include "analysis/trace/piece.h"
#include "collector/problems.h"
#include "collector/stream-files.h"
#include "os/descriptor.h"
#include "session/channel.h"
#include "weft/clock.h"

#define CHECK_INTERVAL_NS (20 * NS_PER_MS)

/* The margin is left free for other programs. On a small disk it is a fraction of the size. */
#define MARGIN_MAX (64 << 20)
#define MARGIN_PARTS 16

/* LTTng's buffers hold at most this much, and it writes them out every second. */
#define UNWRITTEN_MAX (64 << 20)

#define RESERVE_MAX (4 << 20)

/* The user is warned when events are emitted, but none is written, for this many seconds. */
#define SILENT_SECONDS_MAX 5

static struct {
	const Plan *plan;
	char *marker;
	struct stat marker_status;
	uint64_t margin;

	/*
	 * An unnamed file that holds some disk space. If another program fills the disk, this is
	 * closed to make room for the end of the trace.
	 */
	int reserve;

	uint64_t next_check;
	uint64_t last_pass;
	uint64_t emitted;
	uint64_t emitted_after; /* The newest event was emitted after this time. */

	uint64_t next_second;
	uint64_t emitted_by_second[2]; /* The count when this second began, and a second earlier. */
	uint64_t written;
	unsigned silent_seconds;
} disk = { .reserve = -1 };

/* Returns the free bytes, or UINT64_MAX if the file system does not say. */
static uint64_t measure_free_space(uint64_t *total)
{
	struct statvfs system;

	if (statvfs(disk.plan->folder, &system) != 0 || !system.f_blocks)
		return UINT64_MAX;
	if (total)
		*total = (uint64_t)system.f_blocks * system.f_frsize;
	return (uint64_t)(geteuid() ? system.f_bavail : system.f_bfree) * system.f_frsize;
}

bool disk_monitor_init(const Plan *plan, GError **error)
{
	disk.plan = plan;

	uint64_t total = UINT64_MAX;
	uint64_t free_bytes = measure_free_space(&total);

	if (free_bytes < 2 * plan_empty_trace_size())
		return fail(error, "the disk is full; make room on it, or choose another with -o");
	disk.marker = g_build_filename(plan->folder, MARKER_NAME, NULL);
	stat(disk.marker, &disk.marker_status);
	disk.margin = MIN(MARGIN_MAX, total / MARGIN_PARTS);
	/*
	 * A flight recorder's margin does not shrink with the free space. If it did, each restart
	 * could add snapshots until the disk was full.
	 */
	if (plan->flight_bytes)
		return true;
	disk.margin = MAX(MIN(disk.margin, free_bytes / 4), plan_empty_trace_size());
	disk.reserve = open(plan->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (disk.reserve >= 0)
		fallocate(disk.reserve, 0, 0, (off_t)MIN(RESERVE_MAX, disk.margin / 2));
	return true;
}

/* Returns false, for its callers to pass on. */
static bool report_removal(void)
{
	problems_add(
		PROBLEM_FOLDER,
		"the output folder was moved, or it or its files were removed, so the recording has ended; record again, and use --max-size to save space");
	return false;
}

bool disk_monitor_has_folder(void)
{
	struct stat status;

	if (stat(disk.marker, &status) == 0
		    ? status.st_ino == disk.marker_status.st_ino
		    : errno != ENOENT && errno != ENOTDIR && errno != ESTALE)
		return true;
	return report_removal();
}

/* Somebody who empties the folder with a wildcard leaves the marker, as it is a hidden file. */
static bool check_contents(void)
{
	g_autoptr(GDir) folder = g_dir_open(disk.plan->folder, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (*name != '.')
			return true;
	}
	return !folder || report_removal();
}

/* Returns false if the trace has shrunk. */
static bool check_growth(void)
{
	g_autofree char *streams = g_build_filename(disk.plan->folder, "ust", NULL);
	g_autofree char *chunks = g_build_filename(disk.plan->folder, PIECE_CHUNKS, NULL);
	g_autofree char *closing = g_build_filename(disk.plan->folder, PIECE_CLOSING, NULL);
	uint64_t written = folder_size(streams);

	/* A rotation, whether ours or the user's, moves the streams. */
	if (g_file_test(closing, G_FILE_TEST_EXISTS) || g_file_test(chunks, G_FILE_TEST_EXISTS))
		return true;
	if (written < disk.written)
		return report_removal();
	if (written > disk.written)
		disk.silent_seconds = 0;
	else if (disk.emitted > disk.emitted_by_second[0] &&
		 ++disk.silent_seconds == SILENT_SECONDS_MAX)
		notice_print(
			"nothing has reached the disk for %d s: LTTng's consumer daemon is stuck, is gone or cannot write",
			SILENT_SECONDS_MAX);
	disk.written = written;
	return true;
}

/* The estimate is generous, to allow for the last pass and for errors in the drain's count. */
static uint64_t estimate_unwritten(void)
{
	/* A drop-in does not say how much it emits. */
	if (disk.plan->pids)
		return disk.margin;
	return MIN((disk.emitted - disk.emitted_by_second[1]) * 3 / 2, UNWRITTEN_MAX);
}

static bool check_room(void)
{
	uint64_t free_bytes = measure_free_space(NULL);

	if (free_bytes >= disk.margin + estimate_unwritten())
		return true;

	g_autofree char *size = folder_format_size(free_bytes);

	descriptor_close(&disk.reserve);
	problems_add(
		PROBLEM_DISK,
		"the disk was nearly full (%s free), so the recording has ended, and the rest of the run is missing; make room, choose another disk with -o, or set a %s--max-size",
		size, disk.plan->disk_bytes ? "smaller " : "");
	return false;
}

bool disk_monitor_check(uint64_t emitted)
{
	uint64_t now = clock_monotonic_ns();
	bool is_burst = emitted - disk.emitted > disk.margin / 16;

	if (emitted > disk.emitted)
		disk.emitted_after = disk.last_pass;
	disk.emitted = emitted;
	disk.last_pass = now;
	if (now < disk.next_check && !is_burst)
		return true;
	disk.next_check = now + CHECK_INTERVAL_NS;
	if (!disk_monitor_has_folder())
		return false;
	if (disk.plan->flight_bytes)
		return true;
	if (now >= disk.next_second) {
		if (!check_contents() || !check_growth())
			return false;
		disk.next_second = now + NS_PER_S;
		disk.emitted_by_second[1] = disk.emitted_by_second[0];
		disk.emitted_by_second[0] = emitted;
	}
	return check_room();
}

uint64_t disk_monitor_bytes_written(void)
{
	return disk.written;
}

bool disk_monitor_has_room(uint64_t bytes, GError **error)
{
	uint64_t free_bytes = measure_free_space(NULL);
	g_autofree char *size = folder_format_size(free_bytes);

	return free_bytes >= disk.margin + bytes ||
	       fail(error, "the disk is nearly full (%s free); make room, or set a %s--max-size",
		    size, disk.plan->disk_bytes ? "smaller " : "");
}

void disk_monitor_verify(void)
{
	g_autoptr(GError) error = NULL;

	/* Either of those problems gives the real cause, and these messages would only guess. */
	if (!disk_monitor_has_folder() || disk.plan->flight_bytes ||
	    problems_contain(PROBLEM_DAEMON) || problems_contain(PROBLEM_SESSION))
		return;
	if (!stream_files_verify(disk.plan->folder, disk.emitted_after, &error))
		problems_add(
			PROBLEM_FILES,
			"the trace is damaged: %s; check the disk's space, its quota, and lttng-sessiond's 'ulimit -f'",
			error->message);
	else if (disk.plan->events &&
		 stream_files_have_stuck_buffer(disk.plan->folder, disk.last_pass))
		problems_add(PROBLEM_FILES, STUCK_BUFFER_PROBLEM);
}
