#include "collector/chunks.h"

#include <glib/gstdio.h>

#include "collector/problems.h"
#include "collector/stream-files.h"
#include "os/file-tree.h"
#include "weft/clock.h"

#define UPDATE_INTERVAL_NS (20 * NS_PER_MS)

/* The packet that LTTng is filling is not on the disk yet. It has at least this size. */
#define PACKET_SIZE_MIN (64 << 10)

/* One in this many parts of --max-size is kept free for what is written between two checks. */
#define HEADROOM_PARTS 8

/* A page for the trace's folder itself, and one for each hidden file that may yet be written there.
 */
#define RESERVED_SIZE (3 * 4096ULL)

struct cut {
	uint64_t time;
	bool rotated;
	uint64_t renewed;
	char *problem;
};

struct chunk {
	char *path;
	uint64_t began;
	uint64_t size;
};

static struct {
	const Plan *plan;
	uint64_t next_check;

	GQueue cuts; /* The cuts in the chunks that LTTng has not moved yet. */
	unsigned rotations_pending;
	uint64_t open_size;
	uint64_t whole_since; /* Some files from before this time have been removed. */

	GQueue finished; /* Of struct chunk, the oldest first. */
	uint64_t finished_size;
	uint64_t finished_until;
	unsigned count;
	bool divided; /* A chunk has been divided, so our numbers differ from LTTng's. */
} chunks;

void chunks_init(const Plan *plan)
{
	chunks.plan = plan;
	chunks.finished_until = clock_monotonic_ns();
}

void chunks_note_cut(uint64_t time, bool rotated, uint64_t renewed, const char *problem)
{
	struct cut cut = { time, rotated, renewed, g_strdup(problem) };

	g_queue_push_tail(&chunks.cuts, g_memdup2(&cut, sizeof cut));
	chunks.rotations_pending += rotated;
	chunks.open_size = 0;
}

uint64_t chunks_open_size(uint64_t emitted)
{
	const struct cut *last = g_queue_peek_tail(&chunks.cuts);
	uint64_t size = emitted + MIN(plan_empty_trace_size(), chunks.plan->rotate_bytes / 4);

	/* The files' size is more exact than the drain's count, unless they hold several chunks. */
	if (last && !last->rotated)
		return size;
	return CLAMP(size, chunks.open_size, chunks.open_size + PACKET_SIZE_MIN);
}

/* LTTng's format plus milliseconds, so that our names cannot collide with its later ones. */
static char *format_time(uint64_t time)
{
	gint64 real_us = g_get_real_time() - (gint64)((clock_monotonic_ns() - time) / NS_PER_US);
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(real_us / G_USEC_PER_SEC);
	g_autofree char *format = g_strdup_printf("%%Y%%m%%dT%%H%%M%%S.%03d%%z",
						  (int)(real_us % G_USEC_PER_SEC / 1000));

	return g_date_time_format(date, format);
}

static char *name_chunk(const struct cut *end)
{
	g_autofree char *began = format_time(chunks.finished_until);
	g_autofree char *ended = format_time(end->time);

	return g_strdup_printf("%s/" PIECE_CHUNKS "/%s-%s-%u", chunks.plan->folder, began, ended,
			       chunks.count);
}

/* Makes the trace in @folder, which goes up to @end, the newest finished chunk. */
static bool add_chunk(const char *folder, const struct cut *end)
{
	Piece piece = { .since = chunks.whole_since, .until = UINT64_MAX, .renewed = end->renewed };
	g_autofree char *path = chunks.divided ? name_chunk(end) : g_strdup(folder);

	if (!piece_write(folder, piece) || !piece_write_trouble(folder, end->problem) ||
	    g_rename(folder, path) != 0)
		return false;

	struct chunk chunk = { g_strdup(path), chunks.finished_until,
			       stream_files_disk_usage(path) };

	g_queue_push_tail(&chunks.finished, g_memdup2(&chunk, sizeof chunk));
	chunks.finished_size += chunk.size;
	return true;
}

/* Moves the packets of @source that end between @since and @end to a chunk of their own. */
static bool add_part(const char *source, uint64_t since, const struct cut *end)
{
	g_autofree char *draft =
		g_build_filename(chunks.plan->folder, PIECE_CHUNKS, PIECE_DRAFT, NULL);
	unsigned packets;

	return stream_files_extract(source, draft, since, end->rotated ? UINT64_MAX : end->time,
				    &packets) &&
	       (packets ? add_chunk(draft, end) : file_tree_remove(draft));
}

/*
 * Updates open_size, and returns the size of everything but the chunks in "archives", plus that of
 * @source unless it is NULL. LTTng writes its first chunk to "ust", and each later one to a folder
 * that is named after its time.
 */
static uint64_t measure_unfinished(const char *source)
{
	g_autoptr(GDir) folder = g_dir_open(chunks.plan->folder, 0, NULL);
	uint64_t total = RESERVED_SIZE + (source ? stream_files_disk_usage(source) : 0);

	chunks.open_size = 0;
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *path = g_build_filename(chunks.plan->folder, name, NULL);
		GStatBuf status;

		if (g_str_equal(name, PIECE_CHUNKS)) {
			total += g_stat(path, &status) == 0 ? (uint64_t)status.st_blocks * 512 : 0;
			continue;
		}

		uint64_t size = stream_files_disk_usage(path);

		total += size;
		if (!g_str_equal(name, PIECE_CLOSING))
			chunks.open_size += size;
	}
	return total;
}

static void remove_oldest(void)
{
	struct chunk *oldest = g_queue_pop_head(&chunks.finished);

	file_tree_remove(oldest->path);
	chunks.finished_size -= oldest->size;
	g_free(oldest->path);
	g_free(oldest);
}

static void set_piece_start(const char *folder, uint64_t since)
{
	Piece piece = PIECE_WHOLE;

	piece_read(folder, &piece);
	piece.since = MAX(piece.since, since);
	piece_write(folder, piece);
}

/*
 * Frees @bytes by removing the oldest files. Every chunk is marked with the time from which the
 * trace is whole, because a reader of several chunks goes by the earliest mark.
 */
static void trim(uint64_t bytes)
{
	uint64_t since = stream_files_trim(chunks.plan->folder, bytes);

	if (!since)
		return;
	chunks.whole_since = MAX(chunks.whole_since, since);
	set_piece_start(chunks.plan->folder, chunks.whole_since);
	chunks.finished_size = 0;
	for (const GList *link = chunks.finished.head; link; link = link->next) {
		struct chunk *chunk = link->data;

		set_piece_start(chunk->path, chunks.whole_since);
		chunk->size = stream_files_disk_usage(chunk->path);
		chunks.finished_size += chunk->size;
	}
}

/*
 * Whether to remove the oldest finished chunk whole, given the size of the @unfinished data. One
 * that has been trimmed goes as soon as it can be spared, since it may give no report by itself.
 */
static bool is_oldest_expendable(uint64_t unfinished, uint64_t limit)
{
	const struct chunk *oldest = chunks.finished.head->data;
	uint64_t total = chunks.finished_size + unfinished;

	return (total > limit || oldest->began < chunks.whole_since) &&
	       total - oldest->size + MAX(limit / 2, plan_empty_trace_size()) >= limit;
}

/*
 * Makes the trace fit in @limit, but keeps at least @keep finished chunks. @source is the chunk of
 * LTTng's that is being divided, or NULL.
 */
static void prune(const char *source, uint64_t limit, unsigned keep)
{
	uint64_t unfinished = measure_unfinished(source);

	while (chunks.finished.length > keep && is_oldest_expendable(unfinished, limit))
		remove_oldest();
	if (chunks.finished_size + unfinished <= limit)
		return;
	trim(chunks.finished_size + unfinished - limit);

	/* Trimming may not be enough, because it leaves the newest file of each stream. */
	unfinished = measure_unfinished(source);
	while (chunks.finished.length > keep && chunks.finished_size + unfinished > limit)
		remove_oldest();
}

/* The limit while more data is still to come. */
static uint64_t running_limit(void)
{
	return chunks.plan->disk_bytes - chunks.plan->disk_bytes / HEADROOM_PARTS;
}

/* Turns @source, a chunk that LTTng has moved, into one finished chunk for each cut in it. */
static void adopt(const char *source)
{
	bool in_parts = !((const struct cut *)chunks.cuts.head->data)->rotated;
	bool added = true;
	bool kept = false;
	uint64_t since = 0;

	chunks.divided |= in_parts;
	for (bool done = false; !done;) {
		struct cut *end = g_queue_pop_head(&chunks.cuts);

		/* Each part adds its own metadata, and a file is there twice during its copy. */
		if (in_parts && chunks.plan->disk_bytes)
			prune(source, running_limit(), 0);
		if (added && chunks.whole_since <= end->time)
			added = in_parts ? add_part(source, since, end)
					 : (kept = add_chunk(source, end));
		chunks.count++;
		chunks.finished_until = since = end->time;
		done = end->rotated;
		g_free(end->problem);
		g_free(end);
	}
	chunks.rotations_pending--;
	if (!added)
		problems_add(
			PROBLEM_PIECE,
			"a chunk could not be finished, so the trace may have holes; check the disk");
	else if (!kept)
		file_tree_remove(source);
}

static void adopt_arrivals(void)
{
	g_autoptr(GPtrArray) paths = piece_list(chunks.plan->folder, PIECE_CHUNKS);
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

	for (const GList *link = chunks.finished.head; link; link = link->next)
		g_hash_table_add(known, ((struct chunk *)link->data)->path);
	for (unsigned i = 0; i < paths->len && chunks.rotations_pending; i++) {
		if (!g_hash_table_contains(known, paths->pdata[i]))
			adopt(paths->pdata[i]);
	}
}

void chunks_update(void)
{
	uint64_t now = clock_monotonic_ns();

	if (now < chunks.next_check)
		return;
	chunks.next_check = now + UPDATE_INTERVAL_NS;
	if (chunks.rotations_pending)
		adopt_arrivals();
	if (chunks.plan->disk_bytes)
		prune(NULL, running_limit(), 0);
	else
		measure_unfinished(NULL);
}

void chunks_finish(uint64_t renewed)
{
	/* If LTTng has ever rotated the session, it does so once more at the end. */
	chunks_note_cut(clock_monotonic_ns(), true, renewed, NULL);
	adopt_arrivals();
	if (chunks.plan->disk_bytes)
		prune(NULL, chunks.plan->disk_bytes, 1);
}
