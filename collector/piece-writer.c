#include "collector/piece-writer.h"

#include <glib/gstdio.h>

#include "collector/chunks.h"
#include "collector/problems.h"
#include "collector/stream-files.h"
#include "os/file-tree.h"
#include "probes/emit.h"
#include "session/session.h"

/* Well below the second after which a thread gives up waiting for room in its ring. */
#define DRAIN_DELAY_MAX_NS (250 * NS_PER_MS)

/* A cut keeps the drain from its work, so the next waits this many times as long as it took. */
#define CUT_PAUSE_FACTOR 4

struct PieceWriter {
	const Plan *plan;
	ProcessTable *roster;
	const DiskMonitor *disk;
	uint64_t renewed; /* As in a Piece. */
	uint64_t emitted_at_cut;

	GThreadPool *writer;
	uint64_t snapshots;
	int snapshots_pending;
	uint64_t delay_until;

	Chunks *chunks;
	uint64_t chunk_began;
	uint64_t next_cut;
};

struct snapshot {
	char *name;
	uint64_t began; /* The cut's epochs are later than this. */
	bool has_epoch; /* The cut is known to have emitted one. */
	Piece piece;
	uint64_t size_max;
	char *trouble;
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

/* It gets its name when it is whole, so that no reader meets half of one. */
static bool write_folder(const PieceWriter *keeper, struct snapshot *snapshot, const char *draft,
			 GError **error)
{
	const Plan *plan = keeper->plan;
	g_autofree char *path = g_build_filename(plan->folder, snapshot->name, NULL);

	make_room(plan, snapshot->size_max);
	if (!disk_monitor_has_room(keeper->disk, snapshot->size_max, error) ||
	    !session_snapshot(plan, draft, error) ||
	    !stream_files_verify(draft, snapshot->has_epoch ? snapshot->began : 0, error))
		return false;
	snapshot->piece.since = piece_complete_since(draft);
	if (snapshot->piece.since > snapshot->began)
		problems_append_text(
			&snapshot->trouble,
			"the moment that called for the snapshot was overwritten before LTTng had copied it; give --flight-recorder a larger size");
	if (snapshot->piece.since >= snapshot->piece.until)
		snapshot->piece.until = UINT64_MAX;
	make_room(plan, stream_files_disk_usage(draft));
	return (piece_write(draft, snapshot->piece) &&
		piece_write_trouble(draft, snapshot->trouble) && g_rename(draft, path) == 0) ||
	       fail(error, "%s", g_strerror(errno));
}

static void refuse(const char *reason, SnapshotWritten *written, void *data)
{
	g_autofree char *text = g_strconcat("no snapshot was written: ", reason, NULL);

	written(NULL, text, data);
}

static void write_snapshot(void *job, void *data)
{
	struct snapshot *snapshot = job;
	PieceWriter *keeper = data;
	g_autofree char *draft =
		g_build_filename(keeper->plan->folder, PIECE_SNAPSHOTS, PIECE_DRAFT, NULL);
	g_autoptr(GError) error = NULL;
	bool written = write_folder(keeper, snapshot, draft, &error);

	g_atomic_int_add(&keeper->snapshots_pending, -1);
	if (written) {
		snapshot->written(snapshot->name, snapshot->trouble, snapshot->data);
	} else {
		file_tree_remove(draft);
		refuse(error->message, snapshot->written, snapshot->data);
	}
	g_free(snapshot->name);
	g_free(snapshot->trouble);
	g_free(snapshot);
}

PieceWriter *piece_writer_new(const Plan *plan, ProcessTable *roster, const DiskMonitor *disk)
{
	PieceWriter *keeper = g_new(PieceWriter, 1);

	*keeper = (PieceWriter){
		.plan = plan,
		.roster = roster,
		.disk = disk,
		.writer = g_thread_pool_new(write_snapshot, keeper, 1, false, NULL),
		/* Those of earlier runs may still be there. */
		.snapshots =
			plan->flight_bytes ? piece_last_number(plan->folder, PIECE_SNAPSHOTS) : 0,
		.chunks = plan_rotates(plan) ? chunks_new(plan) : NULL,
		.chunk_began = clock_monotonic_ns(),
	};
	if (plan->flight_bytes)
		make_room(plan, 0);
	return keeper;
}

/* Returns false if the session does not run. */
static bool renew(PieceWriter *keeper)
{
	if (keeper->plan->pids) {
		keeper->renewed = clock_monotonic_ns();
		return session_begin_epoch(keeper->plan);
	}
	process_table_begin_epoch(keeper->roster);
	process_table_drain(keeper->roster);
	return emit_is_enabled();
}

/* Until the buffers have filled, a snapshot is far smaller than they are. */
static uint64_t estimate_snapshot_size(const PieceWriter *keeper)
{
	uint64_t most = plan_snapshot_size(keeper->plan->flight_bytes);
	uint64_t emitted = process_table_bytes_emitted(keeper->roster);

	return keeper->plan->pids ? most : MIN(most, 2 * (emitted + plan_empty_trace_size()));
}

void piece_writer_snapshot(PieceWriter *keeper, const char *reason, SnapshotWritten *written,
			   void *data)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S");
	uint64_t began = clock_monotonic_ns();

	if (!g_atomic_int_get(&keeper->snapshots_pending))
		keeper->emitted_at_cut = process_table_bytes_emitted(keeper->roster);
	if (!renew(keeper)) {
		refuse("LTTng's session is not running, so it holds nothing recent", written, data);
		return;
	}

	struct snapshot *snapshot = g_new(struct snapshot, 1);

	*snapshot = (struct snapshot){
		.name = g_strdup_printf(PIECE_SNAPSHOTS "/%s-%s-%" G_GUINT64_FORMAT, time, reason,
					++keeper->snapshots),
		.piece = { .until = clock_monotonic_ns(), .renewed = keeper->renewed },
		.has_epoch = process_table_has_image(keeper->roster),
		.size_max = estimate_snapshot_size(keeper),
		.trouble = process_table_describe_unrecorded(keeper->roster),
		.written = written,
		.data = data,
	};
	/* A drop-in goes on beginning epochs by itself, and any of them will do. */
	snapshot->began = keeper->plan->pids ? snapshot->piece.until : began;
	keeper->delay_until = 0;
	g_atomic_int_inc(&keeper->snapshots_pending);
	g_thread_pool_push(keeper->writer, snapshot, NULL);
}

bool piece_writer_delays_drain(PieceWriter *keeper)
{
	if (!g_atomic_int_get(&keeper->snapshots_pending) ||
	    process_table_bytes_emitted(keeper->roster) - keeper->emitted_at_cut <
		    keeper->plan->flight_bytes / 2)
		return false;

	uint64_t now = clock_monotonic_ns();

	if (!keeper->delay_until)
		keeper->delay_until = now + DRAIN_DELAY_MAX_NS;
	return now < keeper->delay_until;
}

static bool is_cut_due(PieceWriter *keeper, uint64_t now)
{
	const Plan *plan = keeper->plan;
	uint64_t emitted = process_table_bytes_emitted(keeper->roster) - keeper->emitted_at_cut;

	/* With no process, the next chunk would be empty, and give no report. */
	if (now < keeper->next_cut || (!plan->pids && !process_table_has_image(keeper->roster)))
		return false;
	return (plan->rotate_ns && now >= keeper->chunk_began + plan->rotate_ns) ||
	       (plan->rotate_bytes &&
		chunks_open_size(keeper->chunks, emitted) >= plan->rotate_bytes);
}

/*
 * After a rotation, LTTng refuses the next for half a second. Then it is only made to end its
 * packets, and the chunk is divided there later. A drop-in would lose events during that.
 */
static bool cut(PieceWriter *keeper)
{
	const Plan *plan = keeper->plan;
	enum rotation rotation = session_rotate(plan);
	uint64_t time = clock_monotonic_ns();

	if (rotation == ROTATION_FAILED)
		problems_add(
			PROBLEM_PIECE,
			"LTTng could not begin a new chunk, so the trace may have holes; check the output folder and LTTng's daemons");
	if (rotation != ROTATION_DONE &&
	    (rotation == ROTATION_FAILED || plan->pids || !session_end_packets(plan, &time)))
		return false;

	g_autofree char *unrecorded = process_table_describe_unrecorded(keeper->roster);

	chunks_note_cut(keeper->chunks, time, rotation == ROTATION_DONE, keeper->renewed,
			unrecorded);
	return true;
}

void piece_writer_update(PieceWriter *keeper)
{
	if (!keeper->chunks)
		return;
	chunks_update(keeper->chunks);

	uint64_t began = clock_monotonic_ns();

	if (!is_cut_due(keeper, began))
		return;
	if (renew(keeper) && cut(keeper)) {
		keeper->chunk_began = began;
		renew(keeper);
		keeper->emitted_at_cut = process_table_bytes_emitted(keeper->roster);
	}

	uint64_t now = clock_monotonic_ns();

	/* A drop-in drains itself, and most of the time went in waiting for it. */
	keeper->next_cut = now + (keeper->plan->pids ? 0 : CUT_PAUSE_FACTOR * (now - began));
	if (keeper->chunk_began != began)
		keeper->next_cut += 100 * NS_PER_MS;
}

bool piece_writer_stop(PieceWriter *keeper)
{
	const Plan *plan = keeper->plan;
	Piece piece = PIECE_WHOLE;

	g_thread_pool_free(keeper->writer, false, true);
	if (!plan->pids)
		return true;
	if (!renew(keeper))
		return false;
	if (plan->folder && piece_read(plan->folder, &piece)) {
		piece.renewed = keeper->renewed;
		piece_write(plan->folder, piece);
	}
	return true;
}

void piece_writer_free(PieceWriter *keeper)
{
	if (keeper->chunks && !problems_contain(PROBLEM_FOLDER))
		chunks_finish(keeper->chunks, keeper->renewed);
	g_free(keeper);
}
