#include "cli/collector/keeper.h"

#include <glib/gstdio.h>

#include "analysis/model/piece.h"
#include "analysis/trace/folder.h"
#include "cli/record/session.h"
#include "cli/record/tree.h"

#define TEND_INTERVAL_NS (20 * NS_PER_MS)

struct Keeper {
	const Plan *plan;
	Roster *roster;
	GThreadPool *writer;
	unsigned snapshots;
	uint64_t next_look;
	uint64_t chunk_began;
	char *newest_chunk; /* That has been marked. */
};

struct snapshot {
	char *name;
	uint64_t until;
	SnapshotWritten *written;
	void *data;
};

/* The newest piece stays even if it alone is too large. @reserve is for what is yet to come. */
static void prune(const Plan *plan, const char *kind, uint64_t reserve)
{
	g_autoptr(GPtrArray) pieces = piece_list(plan->folder, kind);
	uint64_t size = reserve;

	for (unsigned i = pieces->len; plan->disk_bytes && i-- > 0;) {
		size += folder_size(pieces->pdata[i]);
		if (size > plan->disk_bytes && i + 1 < pieces->len)
			tree_remove(pieces->pdata[i]);
	}
}

/* It gets its name when it is whole, so that no reader meets half of one. */
static bool write_folder(const Plan *plan, const struct snapshot *snapshot, GError **error)
{
	g_autofree char *draft = g_build_filename(plan->folder, PIECE_SNAPSHOTS, PIECE_DRAFT, NULL);
	g_autofree char *path = g_build_filename(plan->folder, snapshot->name, NULL);

	if (session_snapshot(plan, draft, error)) {
		if (piece_write(draft, (Piece){ piece_whole_since(draft), snapshot->until }) &&
		    g_rename(draft, path) == 0)
			return true;
		g_set_error(error, WEFT_ERROR, ERROR_FAILED, "cannot write %s: %s", path,
			    g_strerror(errno));
	}
	tree_remove(draft);
	return false;
}

static void write_snapshot(void *job, void *plan)
{
	struct snapshot *snapshot = job;
	g_autoptr(GError) error = NULL;
	bool written = write_folder(plan, snapshot, &error);

	prune(plan, PIECE_SNAPSHOTS, 0);
	snapshot->written(written ? snapshot->name : NULL, error, snapshot->data);
	g_free(snapshot->name);
	g_free(snapshot);
}

Keeper *keeper_new(const Plan *plan, Roster *roster)
{
	Keeper *keeper = g_new(Keeper, 1);

	*keeper = (Keeper){ plan, roster,
			    g_thread_pool_new(write_snapshot, (void *)plan, 1, false, NULL),
			    .chunk_began = clock_monotonic_ns() };
	return keeper;
}

static void renew(const Keeper *keeper)
{
	if (keeper->plan->pids)
		session_renew(keeper->plan);
	roster_renew(keeper->roster);
	roster_drain(keeper->roster);
}

void keeper_snapshot(Keeper *keeper, const char *reason, SnapshotWritten *written, void *data)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S");
	struct snapshot *snapshot = g_new(struct snapshot, 1);

	renew(keeper);
	*snapshot = (struct snapshot){ g_strdup_printf(PIECE_SNAPSHOTS "/%s-%s-%u", time, reason,
						       ++keeper->snapshots),
				       clock_monotonic_ns(), written, data };
	g_thread_pool_push(keeper->writer, snapshot, NULL);
}

/* LTTng moves a chunk to its place some time after the rotation. */
static void tidy_chunks(Keeper *keeper, uint64_t reserve)
{
	g_autoptr(GPtrArray) chunks = piece_list(keeper->plan->folder, PIECE_CHUNKS);
	Piece marked;

	if (!chunks->len || g_strcmp0(chunks->pdata[chunks->len - 1], keeper->newest_chunk) == 0)
		return;
	for (unsigned i = chunks->len; i-- > 0 && !piece_read(chunks->pdata[i], &marked);)
		piece_write(chunks->pdata[i], PIECE_WHOLE);
	g_free(keeper->newest_chunk);
	keeper->newest_chunk = g_strdup(chunks->pdata[chunks->len - 1]);
	prune(keeper->plan, PIECE_CHUNKS, reserve);
}

void keeper_tend(Keeper *keeper)
{
	const Plan *plan = keeper->plan;
	uint64_t now = clock_monotonic_ns();

	if (!plan_rotates(plan) || now < keeper->next_look)
		return;
	keeper->next_look = now + TEND_INTERVAL_NS;
	tidy_chunks(keeper, plan->rotate_bytes);

	g_autofree char *current = g_build_filename(plan->folder, "ust", NULL);

	if ((!plan->rotate_ns || now < keeper->chunk_began + plan->rotate_ns) &&
	    (!plan->rotate_bytes || folder_size(current) < plan->rotate_bytes))
		return;
	/* With no process, the next chunk would be empty, and give no report. */
	if (!plan->pids && !roster_has_image(keeper->roster))
		return;
	renew(keeper);
	/* LTTng refuses while it is still closing the last chunk. */
	if (!session_rotate(plan))
		return;
	keeper->chunk_began = now;
	renew(keeper);
}

void keeper_stop(Keeper *keeper)
{
	g_thread_pool_free(keeper->writer, false, true);
}

void keeper_free(Keeper *keeper)
{
	if (plan_rotates(keeper->plan))
		tidy_chunks(keeper, 0);
	g_free(keeper->newest_chunk);
	g_free(keeper);
}
