#include "collector/piece-writer.h"

#include <glib/gstdio.h>

#include "collector/chunks.h"
#include "collector/problems.h"
#include "collector/stream-files.h"
#include "os/file-tree.h"
#include "probes/emit.h"
#include "session/session.h"

/* This is well below the one second after which a thread gives up waiting for room in its ring. */
#define DRAIN_DELAY_MAX_NS (250 * NS_PER_MS)

/* Nothing is drained during a cut, so the next cut waits this many times as long as one took. */
#define CUT_PAUSE_FACTOR 4

struct PieceWriter {
	const Plan *plan;
	ProcessTable *processes;
	const DiskMonitor *disk;
	uint64_t renewed; /* The time for Piece.renewed. */
	uint64_t emitted_at_cut;

	GThreadPool *snapshot_thread;
	uint64_t snapshots;
	int snapshots_pending;
	uint64_t delay_until;

	Chunks *chunks;
	uint64_t chunk_began;
	uint64_t next_cut;
};

struct snapshot {
	char *name;
	uint64_t began; /* The epochs that were begun for this snapshot are later than this. */
	bool has_epoch; /* At least one image is known to have begun an epoch. */
	Piece piece;
	uint64_t size_max;
	char *problem;
	SnapshotWritten *written;
	void *data;
};

/* Removes the oldest snapshots until one of @size fits beside the others. */
static void make_room(const Plan *plan, uint64_t size)
{
	g_autoptr(GPtrArray) snapshots = piece_list(plan->folder, PIECE_SNAPSHOTS);

	for (unsigned i = snapshots->len; plan->disk_bytes && i-- > 0;) {
		size += stream_files_disk_usage(snapshots->pdata[i]);
		if (size > plan->disk_bytes)
			file_tree_remove(snapshots->pdata[i]);
	}
}

/* The draft gets its final name once it is complete, so that no reader sees half a snapshot. */
static bool write_folder(const PieceWriter *writer, struct snapshot *snapshot, const char *draft,
			 GError **error)
{
	const Plan *plan = writer->plan;
	g_autofree char *path = g_build_filename(plan->folder, snapshot->name, NULL);

	make_room(plan, snapshot->size_max);
	if (!disk_monitor_has_room(writer->disk, snapshot->size_max, error) ||
	    !session_snapshot(plan, draft, error) ||
	    !stream_files_verify(draft, snapshot->has_epoch ? snapshot->began : 0, error))
		return false;
	snapshot->piece.since = piece_complete_since(draft);
	if (snapshot->piece.since > snapshot->began)
		problems_append_text(
			&snapshot->problem,
			"the moment that called for the snapshot was overwritten before LTTng had copied it; give --flight-recorder a larger size");
	if (snapshot->piece.since >= snapshot->piece.until)
		snapshot->piece.until = UINT64_MAX;
	make_room(plan, stream_files_disk_usage(draft));
	return (piece_write(draft, snapshot->piece) &&
		piece_write_trouble(draft, snapshot->problem) && g_rename(draft, path) == 0) ||
	       fail(error, "%s", g_strerror(errno));
}

static void report_failure(const char *reason, SnapshotWritten *written, void *data)
{
	g_autofree char *text = g_strconcat("no snapshot was written: ", reason, NULL);

	written(NULL, text, data);
}

static void write_snapshot(void *job, void *data)
{
	struct snapshot *snapshot = job;
	PieceWriter *writer = data;
	g_autofree char *draft =
		g_build_filename(writer->plan->folder, PIECE_SNAPSHOTS, PIECE_DRAFT, NULL);
	g_autoptr(GError) error = NULL;
	bool written = write_folder(writer, snapshot, draft, &error);

	g_atomic_int_add(&writer->snapshots_pending, -1);
	if (written) {
		snapshot->written(snapshot->name, snapshot->problem, snapshot->data);
	} else {
		file_tree_remove(draft);
		report_failure(error->message, snapshot->written, snapshot->data);
	}
	g_free(snapshot->name);
	g_free(snapshot->problem);
	g_free(snapshot);
}

PieceWriter *piece_writer_new(const Plan *plan, ProcessTable *processes, const DiskMonitor *disk)
{
	PieceWriter *writer = g_new(PieceWriter, 1);

	*writer = (PieceWriter){
		.plan = plan,
		.processes = processes,
		.disk = disk,
		.snapshot_thread = g_thread_pool_new(write_snapshot, writer, 1, false, NULL),
		/* The snapshots of earlier runs may still be there. */
		.snapshots =
			plan->flight_bytes ? piece_last_number(plan->folder, PIECE_SNAPSHOTS) : 0,
		.chunks = plan_rotates(plan) ? chunks_new(plan) : NULL,
		.chunk_began = clock_monotonic_ns(),
	};
	if (plan->flight_bytes)
		make_room(plan, 0);
	return writer;
}

/* Makes every image begin an epoch. Returns false if the session is not running. */
static bool begin_epoch(PieceWriter *writer)
{
	if (writer->plan->pids) {
		writer->renewed = clock_monotonic_ns();
		return session_begin_epoch(writer->plan);
	}
	process_table_begin_epoch(writer->processes);
	process_table_drain(writer->processes);
	return emit_is_enabled();
}

/* Until the buffers have filled, a snapshot is far smaller than they are. */
static uint64_t estimate_snapshot_size(const PieceWriter *writer)
{
	uint64_t max_size = plan_snapshot_size(writer->plan->flight_bytes);
	uint64_t emitted = process_table_bytes_emitted(writer->processes);

	return writer->plan->pids ? max_size
				  : MIN(max_size, 2 * (emitted + plan_empty_trace_size()));
}

void piece_writer_snapshot(PieceWriter *writer, const char *reason, SnapshotWritten *written,
			   void *data)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S");
	uint64_t began = clock_monotonic_ns();

	if (!g_atomic_int_get(&writer->snapshots_pending))
		writer->emitted_at_cut = process_table_bytes_emitted(writer->processes);
	if (!begin_epoch(writer)) {
		report_failure("LTTng's session is not running, so it holds nothing recent",
			       written, data);
		return;
	}

	struct snapshot *snapshot = g_new(struct snapshot, 1);

	*snapshot = (struct snapshot){
		.name = g_strdup_printf(PIECE_SNAPSHOTS "/%s-%s-%" G_GUINT64_FORMAT, time, reason,
					++writer->snapshots),
		.piece = { .until = clock_monotonic_ns(), .renewed = writer->renewed },
		.has_epoch = process_table_has_image(writer->processes),
		.size_max = estimate_snapshot_size(writer),
		.problem = process_table_describe_unrecorded(writer->processes),
		.written = written,
		.data = data,
	};
	/* A drop-in goes on beginning epochs by itself, and any of them will do. */
	snapshot->began = writer->plan->pids ? snapshot->piece.until : began;
	writer->delay_until = 0;
	g_atomic_int_inc(&writer->snapshots_pending);
	g_thread_pool_push(writer->snapshot_thread, snapshot, NULL);
}

bool piece_writer_delays_drain(PieceWriter *writer)
{
	if (!g_atomic_int_get(&writer->snapshots_pending) ||
	    process_table_bytes_emitted(writer->processes) - writer->emitted_at_cut <
		    writer->plan->flight_bytes / 2)
		return false;

	uint64_t now = clock_monotonic_ns();

	if (!writer->delay_until)
		writer->delay_until = now + DRAIN_DELAY_MAX_NS;
	return now < writer->delay_until;
}

static bool is_cut_due(PieceWriter *writer, uint64_t now)
{
	const Plan *plan = writer->plan;
	uint64_t emitted = process_table_bytes_emitted(writer->processes) - writer->emitted_at_cut;

	/* With no recorded process running, the next chunk would be empty and give no report. */
	if (now < writer->next_cut || (!plan->pids && !process_table_has_image(writer->processes)))
		return false;
	return (plan->rotate_ns && now >= writer->chunk_began + plan->rotate_ns) ||
	       (plan->rotate_bytes &&
		chunks_open_size(writer->chunks, emitted) >= plan->rotate_bytes);
}

/*
 * After a rotation, LTTng refuses the next one for half a second. In that case this only ends the
 * packets, and chunks.c divides the chunk there later. That stops the session for a moment, so it
 * is not done for a drop-in, which would lose events.
 */
static bool cut(PieceWriter *writer)
{
	const Plan *plan = writer->plan;
	enum rotation rotation = session_rotate(plan);
	uint64_t time = clock_monotonic_ns();

	if (rotation == ROTATION_FAILED)
		problems_add(
			PROBLEM_PIECE,
			"LTTng could not begin a new chunk, so the trace may have holes; check the output folder and LTTng's daemons");
	if (rotation != ROTATION_DONE &&
	    (rotation == ROTATION_FAILED || plan->pids || !session_end_packets(plan, &time)))
		return false;

	g_autofree char *unrecorded = process_table_describe_unrecorded(writer->processes);

	chunks_note_cut(writer->chunks, time, rotation == ROTATION_DONE, writer->renewed,
			unrecorded);
	return true;
}

void piece_writer_update(PieceWriter *writer)
{
	if (!writer->chunks)
		return;
	chunks_update(writer->chunks);

	uint64_t began = clock_monotonic_ns();

	if (!is_cut_due(writer, began))
		return;
	if (begin_epoch(writer) && cut(writer)) {
		writer->chunk_began = began;
		begin_epoch(writer);
		writer->emitted_at_cut = process_table_bytes_emitted(writer->processes);
	}

	uint64_t now = clock_monotonic_ns();

	/* A drop-in drains itself, and most of the time was spent waiting for it. */
	writer->next_cut = now + (writer->plan->pids ? 0 : CUT_PAUSE_FACTOR * (now - began));
	if (writer->chunk_began != began)
		writer->next_cut += 100 * NS_PER_MS;
}

bool piece_writer_stop(PieceWriter *writer)
{
	const Plan *plan = writer->plan;
	Piece piece = PIECE_WHOLE;

	g_thread_pool_free(writer->snapshot_thread, false, true);
	if (!plan->pids)
		return true;
	if (!begin_epoch(writer))
		return false;
	if (plan->folder && piece_read(plan->folder, &piece)) {
		piece.renewed = writer->renewed;
		piece_write(plan->folder, piece);
	}
	return true;
}

void piece_writer_free(PieceWriter *writer)
{
	if (writer->chunks && !problems_contain(PROBLEM_FOLDER))
		chunks_finish(writer->chunks, writer->renewed);
	g_free(writer);
}
