#include "cli/record/destination.h"

#include "analysis/trace/folder.h"
#include "analysis/trace/session-name.h"
#include "cli/options/options.h"
#include "cli/options/quantity.h"
#include "os/notice.h"
#include "session/channel.h"
#include "weft/clock.h"

/* A smaller buffer cannot hold a whole epoch beside the one that is being overwritten. */
#define FLIGHT_BYTES_MIN (2 << 20)
#define ROTATE_BYTES_MIN (64 << 10)
#define ROTATE_NS_MIN (100 * NS_PER_MS)

/* With --max-size but no --rotate-size, the limit is divided into this many chunks. */
#define CHUNKS_PER_DISK 8

static struct {
	char *folder, *url, *session, *flight, *wait_limit, *rotate_size, *rotate_time, *disk;
	char *on_snapshot;
	char **labels;
} given;

const GOptionEntry destination_options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &given.folder,
	  "Write the trace here (" DEFAULT_TRACE "); the last one becomes DIR.old", "DIR" },
	{ "flight-recorder", 0, 0, G_OPTION_ARG_STRING, &given.flight,
	  "Keep only the recent past in memory, SIZE for each CPU (" FLIGHT_SIZE_DEFAULT
	  "), and write it on a crash, a deadlock or 'weft snapshot'",
	  "[SIZE]" },
	{ "snapshot-on-wait", 0, 0, G_OPTION_ARG_FILENAME, &given.wait_limit,
	  "Also write it when a wait for a lock lasts longer than this", "TIME" },
	{ "on-snapshot", 0, 0, G_OPTION_ARG_FILENAME, &given.on_snapshot,
	  "Run this shell command with each snapshot's folder as its last argument", "COMMAND" },
	{ "rotate-size", 0, 0, G_OPTION_ARG_STRING, &given.rotate_size,
	  "Begin a new chunk of the trace at this size", "SIZE" },
	{ "rotate-time", 0, 0, G_OPTION_ARG_FILENAME, &given.rotate_time,
	  "Begin a new chunk this often", "TIME" },
	{ "max-size", 0, 0, G_OPTION_ARG_STRING, &given.disk,
	  "Remove the oldest chunks or snapshots to stay within this size", "SIZE" },
	{ "url", 0, 0, G_OPTION_ARG_STRING, &given.url,
	  "Stream the trace, or send each snapshot, to lttng-relayd", "net://HOST" },
	{ "session", 0, 0, G_OPTION_ARG_STRING, &given.session,
	  "Feed an LTTng session that you have set up", "NAME" },
	{ "label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.labels,
	  "Label the recording, as in service=shop; may be repeated", "KEY=VALUE" },
	G_OPTION_ENTRY_NULL,
};

static bool check_combination(GError **error)
{
	bool rotates = given.rotate_size || given.rotate_time;

	if (given.url && given.session)
		return fail_usage(error,
				  "a session has its own output, so --session excludes --url");
	if (given.session && (given.folder || given.flight || rotates || given.disk))
		return fail_usage(
			error,
			"--session leaves nothing on this disk for -o, --flight-recorder, --rotate-* or --max-size");
	if (given.url && !given.flight && (given.folder || rotates))
		return fail_usage(
			error,
			"streams to a relay leave nothing on this disk for -o or --rotate-*; --max-size limits them");
	if (given.labels && given.session)
		return fail_usage(
			error,
			"labels are a part of the session's name, so in place of --label, name your session like 'mine,service=shop'");
	if (given.flight && rotates)
		return fail_usage(error,
				  "a flight recorder has snapshots, and no chunks to rotate");
	if (given.wait_limit && !given.flight)
		return fail_usage(error, "--snapshot-on-wait needs --flight-recorder");
	if (given.on_snapshot && !given.flight)
		return fail_usage(error, "--on-snapshot needs --flight-recorder");
	if (given.on_snapshot && !*g_strstrip(given.on_snapshot))
		return fail_usage(error, "--on-snapshot: the command is empty");
	if (given.folder && !*given.folder)
		return fail_usage(error, "the output folder's name is empty");
	return !given.session || *given.session || fail_usage(error, "the session's name is empty");
}

static bool check_flight_fits(uint64_t bytes, GError **error)
{
	uint64_t free_bytes = channel_free_memory();
	long cpus = channel_cpu_count();

	if (bytes <= free_bytes / cpus)
		return true;

	g_autofree char *free_size = folder_format_size(free_bytes);

	return fail(
		error,
		"--flight-recorder=%s for each of %ld CPUs is more than the %s free in /dev/shm",
		given.flight, cpus, free_size);
}

/* A snapshot is as large as the buffers, so they shrink until one fits in --max-size. */
static bool fit_flight_to_disk(Plan *plan, GError **error)
{
	uint64_t wanted = plan->flight_bytes;

	if (!wanted || !plan->disk_bytes)
		return true;
	if (plan_snapshot_size(FLIGHT_BYTES_MIN) > plan->disk_bytes)
		return fail_usage(
			error,
			"a snapshot can take 2MiB for each of %ld CPUs, so --flight-recorder needs a --max-size of at least %" G_GUINT64_FORMAT
			"MiB",
			channel_cpu_count(), (plan_snapshot_size(FLIGHT_BYTES_MIN) >> 20) + 1);
	while (plan_snapshot_size(plan->flight_bytes) > plan->disk_bytes)
		plan->flight_bytes = 1ULL << (g_bit_storage(plan->flight_bytes - 1) - 1);
	if (plan->flight_bytes != wanted)
		notice_print("the flight recorder keeps only %" G_GUINT64_FORMAT
			     " MiB for each CPU, so that a snapshot fits in --max-size",
			     plan->flight_bytes >> 20);
	return true;
}

static bool check_sizes(Plan *plan, GError **error)
{
	if (given.flight && plan->flight_bytes < FLIGHT_BYTES_MIN)
		return fail_usage(error, "--flight-recorder needs at least 2MiB");
	if (given.wait_limit && !plan->wait_limit_ns)
		return fail_usage(error, "--snapshot-on-wait needs a time of more than 0");
	if (given.rotate_time && plan->rotate_ns < ROTATE_NS_MIN)
		return fail_usage(error, "--rotate-time needs at least 100ms");
	if (given.rotate_size && plan->rotate_bytes < ROTATE_BYTES_MIN)
		return fail_usage(error, "--rotate-size needs at least 64KiB");
	if (given.disk && plan->disk_bytes < 2 * MAX(plan->rotate_bytes, ROTATE_BYTES_MIN))
		return fail_usage(error,
				  "--max-size needs room for two chunks, and at least 128KiB");
	if (given.disk && !given.flight && plan->disk_bytes < plan_empty_trace_size())
		return fail_usage(
			error,
			"with %ld CPUs, even an empty trace needs a --max-size of %" G_GUINT64_FORMAT
			"KiB",
			channel_cpu_count(), plan_empty_trace_size() >> 10);
	return check_flight_fits(plan->flight_bytes, error) && fit_flight_to_disk(plan, error);
}

bool destination_plan(Plan *plan, const char **folder, GError **error)
{
	if (!check_combination(error) ||
	    !quantity_parse_size("--flight-recorder", given.flight, &plan->flight_bytes, error) ||
	    !quantity_parse_time("--snapshot-on-wait", given.wait_limit, &plan->wait_limit_ns,
				 error) ||
	    !quantity_parse_size("--rotate-size", given.rotate_size, &plan->rotate_bytes, error) ||
	    !quantity_parse_time("--rotate-time", given.rotate_time, &plan->rotate_ns, error) ||
	    !quantity_parse_size("--max-size", given.disk, &plan->disk_bytes, error) ||
	    !check_sizes(plan, error))
		return false;
	if (plan->disk_bytes && !plan->flight_bytes && !plan->rotate_bytes && !given.url)
		plan->rotate_bytes = MAX(plan->disk_bytes / CHUNKS_PER_DISK, ROTATE_BYTES_MIN);
	plan->is_user_session = given.session != NULL;
	plan->session = given.session ? g_strdup(given.session)
				      : session_name_new((const char *const *)given.labels, error);
	plan->url = given.url
			    ? g_strconcat(strstr(given.url, "://") ? "" : "net://", given.url, NULL)
			    : NULL;
	plan->on_snapshot = g_strdup(given.on_snapshot);
	*folder = plan_streams(plan) || given.session ? NULL
		  : given.folder                      ? given.folder
						      : DEFAULT_TRACE;
	return plan->session != NULL;
}
