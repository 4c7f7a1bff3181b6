#include "collector/piece-writer.h"

#include <glib/gstdio.h>

#include "collector/chunks.h"
#include "collector/disk-monitor.h"
#include "collector/image-set.h"
#include "collector/problems.h"
#include "collector/process-table.h"
#include "collector/relay.h"
#include "collector/snapshot-command.h"
#include "collector/stream-files.h"
#include "os/file-tree.h"
#include "probes/emit.h"
#include "session/session.h"

/* This is well below the one second after which a thread gives up waiting for room in its ring. */
#define DRAIN_DELAY_MAX_NS (250 * NS_PER_MS)

/* Nothing is drained during a cut, so the next cut waits this many times as long as one took. */
#define CUT_PAUSE_FACTOR 4

static struct {
	const Plan *plan;
	uint64_t renewed; /* The time for Piece.renewed. */
	uint64_t emitted_at_cut;

	GThreadPool *snapshot_thread;
	uint64_t snapshots;
	int snapshots_pending;
	uint64_t delay_until;

	uint64_t chunk_began;
	uint64_t next_cut;
} writer;

struct snapshot {
	char *name;
	const char *reason;
	uint64_t began; /* The epochs that were begun for this snapshot are later than this. */
	bool has_epoch; /* At least one image is known to have begun an epoch. */
	Piece piece;
	uint64_t size_max;
	char *problem;
	SnapshotWritten *written;
	void *data;
};

/* Removes the oldest snapshots until one of @size fits beside the others. */
static void make_room(uint64_t size)
{
	g_autoptr(GPtrArray) snapshots = piece_list(writer.plan->folder, PIECE_SNAPSHOTS);

	for (unsigned i = snapshots->len; writer.plan->disk_bytes && i-- > 0;) {
		size += stream_files_disk_usage(snapshots->pdata[i]);
		if (size > writer.plan->disk_bytes)
			file_tree_remove(snapshots->pdata[i]);
	}
}

/* The draft gets its final name once it is complete, so that no reader sees half a snapshot. */
static bool write_folder(struct snapshot *snapshot, const char *draft, GError **error)
{
	g_autofree char *path = g_build_filename(writer.plan->folder, snapshot->name, NULL);

	make_room(snapshot->size_max);
	if (!disk_monitor_has_room(snapshot->size_max, error) ||
	    !session_snapshot(writer.plan, draft, error) ||
	    !stream_files_verify(draft, snapshot->has_epoch ? snapshot->began : 0, error))
		return false;
	stream_files_trim_to_last_gap(draft, snapshot->began);
	snapshot->piece.since = piece_complete_since(draft);
	if (snapshot->piece.since > snapshot->began)
		problems_append_text(
			&snapshot->problem,
			"the moment that called for the snapshot was overwritten before LTTng had copied it; give --flight-recorder a larger size");
	if (writer.plan->events && stream_files_have_stuck_buffer(draft, snapshot->began))
		problems_append_text(&snapshot->problem, STUCK_BUFFER_PROBLEM);
	if (snapshot->piece.since >= snapshot->piece.until)
		snapshot->piece.until = UINT64_MAX;
	make_room(stream_files_disk_usage(draft));
	return (piece_write(draft, snapshot->piece) &&
		piece_write_trouble(draft, snapshot->problem) && g_rename(draft, path) == 0) ||
	       fail(error, "%s", g_strerror(errno));
}

static void report_failure(const char *reason, SnapshotWritten *written, void *data)
{
	g_autofree char *text = g_strconcat("no snapshot was written: ", reason, NULL);

	written(NULL, text, data);
}

static void write_snapshot(void *job, void *unused G_GNUC_UNUSED)
{
	struct snapshot *snapshot = job;
	g_autofree char *draft =
		g_build_filename(writer.plan->folder, PIECE_SNAPSHOTS, PIECE_DRAFT, NULL);
	g_autoptr(GError) error = NULL;
	bool written = write_folder(snapshot, draft, &error);
	g_autofree char *unsent = relay_send_snapshot(snapshot->reason, snapshot->size_max);

	g_atomic_int_add(&writer.snapshots_pending, -1);
	if (written) {
		g_autofree char *path = g_build_filename(writer.plan->folder, snapshot->name, NULL);

		problems_append_text(&snapshot->problem, unsent);
		snapshot_command_run(writer.plan, path);
		snapshot->written(snapshot->name, snapshot->problem, snapshot->data);
	} else {
		file_tree_remove(draft);
		report_failure(error->message, snapshot->written, snapshot->data);
	}
	g_free(snapshot->name);
	g_free(snapshot->problem);
	g_free(snapshot);
}

void piece_writer_init(const Plan *plan)
{
	writer.plan = plan;
	writer.snapshot_thread = g_thread_pool_new(write_snapshot, NULL, 1, false, NULL);
	if (plan_rotates(plan))
		chunks_init(plan);
	writer.chunk_began = clock_monotonic_ns();
	if (plan->flight_bytes) {
		/* The snapshots of earlier runs may still be there. */
		writer.snapshots = piece_last_number(plan->folder, PIECE_SNAPSHOTS);
		make_room(0);
	}
}

/* Makes every image begin an epoch. Returns false if the session is not running. */
static bool begin_epoch(void)
{
	if (writer.plan->pids) {
		writer.renewed = clock_monotonic_ns();
		return session_begin_epoch(writer.plan);
	}
	process_table_begin_epoch();
	process_table_drain();
	return emit_is_enabled();
}

/* Until the buffers have filled, a snapshot is far smaller than they are. */
static uint64_t estimate_snapshot_size(void)
{
	uint64_t max_size = plan_snapshot_size(writer.plan->flight_bytes);

	return writer.plan->pids || writer.plan->events
		       ? max_size
		       : MIN(max_size, 2 * (image_set.bytes_emitted + plan_empty_trace_size()));
}

void piece_writer_snapshot(const char *reason, SnapshotWritten *written, void *data)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S");
	uint64_t began = clock_monotonic_ns();

	if (!g_atomic_int_get(&writer.snapshots_pending))
		writer.emitted_at_cut = image_set.bytes_emitted;
	if (!begin_epoch()) {
		report_failure("LTTng's session is not running, so it holds nothing recent",
			       written, data);
		return;
	}

	struct snapshot *snapshot = g_new(struct snapshot, 1);

	*snapshot = (struct snapshot){
		.name = g_strdup_printf(PIECE_SNAPSHOTS "/%s-%s-%" G_GUINT64_FORMAT, time, reason,
					++writer.snapshots),
		.reason = g_intern_string(reason),
		.piece = { .until = clock_monotonic_ns(), .renewed = writer.renewed },
		.has_epoch = process_table_has_image(),
		.size_max = estimate_snapshot_size(),
		.problem = process_table_describe_unrecorded(),
		.written = written,
		.data = data,
	};
	/* A drop-in goes on beginning epochs by itself, and any of them will do. */
	snapshot->began = writer.plan->pids ? snapshot->piece.until : began;
	writer.delay_until = 0;
	g_atomic_int_inc(&writer.snapshots_pending);
	g_thread_pool_push(writer.snapshot_thread, snapshot, NULL);
}

bool piece_writer_delays_drain(void)
{
	if (!g_atomic_int_get(&writer.snapshots_pending) ||
	    image_set.bytes_emitted - writer.emitted_at_cut < writer.plan->flight_bytes / 2)
		return false;

	uint64_t now = clock_monotonic_ns();

	if (!writer.delay_until)
		writer.delay_until = now + DRAIN_DELAY_MAX_NS;
	return now < writer.delay_until;
}

static bool is_cut_due(uint64_t now)
{
	const Plan *plan = writer.plan;
	uint64_t emitted = image_set.bytes_emitted - writer.emitted_at_cut;

	/* With no recorded process running, the next chunk would be empty and give no report. */
	if (now < writer.next_cut || (!plan->pids && !process_table_has_image()))
		return false;
	return (plan->rotate_ns && now >= writer.chunk_began + plan->rotate_ns) ||
	       (plan->rotate_bytes && chunks_open_size(emitted) >= plan->rotate_bytes);
}

/*
 * After a rotation, LTTng refuses the next one for half a second. In that case this only ends the
 * packets, and chunks.c divides the chunk there later. That stops the session for a moment, so it
 * is not done for a drop-in or with --events, which would lose events.
 */
static bool cut(void)
{
	const Plan *plan = writer.plan;
	enum rotation rotation = session_rotate(plan);
	uint64_t time = clock_monotonic_ns();

	if (rotation == ROTATION_FAILED)
		problems_add(
			PROBLEM_PIECE,
			"LTTng could not begin a new chunk, so the trace may have holes; check the output folder and LTTng's daemons");
	if (rotation != ROTATION_DONE && (rotation == ROTATION_FAILED || plan->pids ||
					  plan->events || !session_end_packets(plan, &time)))
		return false;

	g_autofree char *unrecorded = process_table_describe_unrecorded();

	chunks_note_cut(time, rotation == ROTATION_DONE, writer.renewed, unrecorded);
	return true;
}

void piece_writer_update(void)
{
	if (!plan_rotates(writer.plan))
		return;
	chunks_update();

	uint64_t began = clock_monotonic_ns();

	if (!is_cut_due(began))
		return;
	if (begin_epoch() && cut()) {
		writer.chunk_began = began;
		begin_epoch();
		writer.emitted_at_cut = image_set.bytes_emitted;
	}

	uint64_t now = clock_monotonic_ns();

	/* A drop-in drains itself, and most of the time was spent waiting for it. */
	writer.next_cut = now + (writer.plan->pids ? 0 : CUT_PAUSE_FACTOR * (now - began));
	if (writer.chunk_began != began)
		writer.next_cut += 100 * NS_PER_MS;
}

bool piece_writer_stop(void)
{
	const Plan *plan = writer.plan;
	Piece piece = PIECE_WHOLE;

	g_thread_pool_free(writer.snapshot_thread, false, true);
	if (!plan->pids || relay_is_down())
		return true;
	if (!begin_epoch())
		return false;
	if (plan->folder && piece_read(plan->folder, &piece)) {
		piece.renewed = writer.renewed;
		piece_write(plan->folder, piece);
	}
	return true;
}

void piece_writer_finish(void)
{
	snapshot_command_await();
	if (plan_rotates(writer.plan) && !problems_contain(PROBLEM_FOLDER))
		chunks_finish(writer.renewed);
}
