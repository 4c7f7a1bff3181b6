#include "collector/chunks.h"

#include <glib/gstdio.h>

#include "collector/problems.h"
#include "collector/stream-files.h"
#include "os/file-tree.h"
#include "weft/clock.h"

#define TEND_INTERVAL_NS (20 * NS_PER_MS)

/* The packet that LTTng is filling is at least this large, and is not on the disk yet. */
#define PACKET_SIZE_MIN (64 << 10)

/* This part of the allowance is kept free, for what is written between two looks. */
#define HEADROOM_PARTS 8

struct cut {
	uint64_t time;
	bool rotated;
	uint64_t renewed;
	char *trouble;
};

struct chunk {
	char *path;
	uint64_t size;
};

struct Chunks {
	const Plan *plan;
	uint64_t next_look;

	GQueue cuts; /* In the chunks that LTTng has not moved yet. */
	unsigned rotations_pending;
	uint64_t open_size;
	uint64_t whole_since; /* Some files from before this time have been removed. */

	GQueue finished;
	uint64_t finished_size;
	uint64_t finished_until;
	unsigned count;
	bool divided; /* LTTng's numbers are no longer ours. */
};

Chunks *chunks_new(const Plan *plan)
{
	Chunks *chunks = g_new0(Chunks, 1);

	chunks->plan = plan;
	chunks->finished_until = clock_monotonic_ns();
	return chunks;
}

void chunks_note_cut(Chunks *chunks, uint64_t time, bool rotated, uint64_t renewed,
		     const char *trouble)
{
	struct cut cut = { time, rotated, renewed, g_strdup(trouble) };

	g_queue_push_tail(&chunks->cuts, g_memdup2(&cut, sizeof cut));
	chunks->rotations_pending += rotated;
	chunks->open_size = 0;
}

static void cut_free(void *data)
{
	struct cut *cut = data;

	g_free(cut->trouble);
	g_free(cut);
}

static void chunk_free(void *data)
{
	struct chunk *chunk = data;

	g_free(chunk->path);
	g_free(chunk);
}

uint64_t chunks_open_size(const Chunks *chunks, uint64_t emitted)
{
	const struct cut *last = chunks->cuts.tail ? chunks->cuts.tail->data : NULL;
	uint64_t size = emitted + MIN(plan_empty_trace_size(), chunks->plan->rotate_bytes / 4);

	/* The disk knows better than the drain, unless the files have several chunks in them. */
	if (last && !last->rotated)
		return size;
	return CLAMP(size, chunks->open_size, chunks->open_size + PACKET_SIZE_MIN);
}

/* As LTTng writes it, and with milliseconds, so that our names are never those of its next chunks.
 */
static char *format_time(uint64_t time)
{
	gint64 real_us = g_get_real_time() - (gint64)((clock_monotonic_ns() - time) / NS_PER_US);
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(real_us / G_USEC_PER_SEC);
	g_autofree char *format = g_strdup_printf("%%Y%%m%%dT%%H%%M%%S.%03d%%z",
						  (int)(real_us % G_USEC_PER_SEC / 1000));

	return g_date_time_format(date, format);
}

static char *name_chunk(const Chunks *chunks, const struct cut *end)
{
	g_autofree char *began = format_time(chunks->finished_until);
	g_autofree char *ended = format_time(end->time);

	return g_strdup_printf("%s/" PIECE_CHUNKS "/%s-%s-%u", chunks->plan->folder, began, ended,
			       chunks->count);
}

/* Makes the trace in @folder, which goes up to @end, the newest finished chunk. */
static bool add_chunk(Chunks *chunks, const char *folder, const struct cut *end)
{
	Piece piece = { .until = UINT64_MAX, .renewed = end->renewed };
	g_autofree char *path = chunks->divided ? name_chunk(chunks, end) : g_strdup(folder);

	if (chunks->whole_since > chunks->finished_until)
		piece.since = chunks->whole_since;
	if (!piece_write(folder, piece) || !piece_write_trouble(folder, end->trouble) ||
	    g_rename(folder, path) != 0)
		return false;

	struct chunk chunk = { .size = stream_files_disk_usage(path) };

	chunk.path = g_steal_pointer(&path);
	g_queue_push_tail(&chunks->finished, g_memdup2(&chunk, sizeof chunk));
	chunks->finished_size += chunk.size;
	return true;
}

/* Copies the packets of @source that end after @since, and up to @end, into a chunk of their own.
 */
static bool add_part(Chunks *chunks, const char *source, uint64_t since, const struct cut *end)
{
	g_autofree char *draft =
		g_build_filename(chunks->plan->folder, PIECE_CHUNKS, PIECE_DRAFT, NULL);
	unsigned packets;

	return stream_files_extract(source, draft, since, end->rotated ? UINT64_MAX : end->time,
				    &packets) &&
	       (packets ? add_chunk(chunks, draft, end) : file_tree_remove(draft));
}

/*
 * Returns the size of all that is not in "archives". LTTng writes its first chunk to "ust", and
 * each later one to a folder that is named after its time.
 */
static uint64_t measure_unfinished(Chunks *chunks)
{
	g_autoptr(GDir) folder = g_dir_open(chunks->plan->folder, 0, NULL);
	uint64_t total = 0;

	chunks->open_size = 0;
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *path = g_build_filename(chunks->plan->folder, name, NULL);
		uint64_t size = g_str_equal(name, PIECE_CHUNKS) ? 0 : stream_files_disk_usage(path);

		total += size;
		if (!g_str_equal(name, PIECE_CLOSING))
			chunks->open_size += size;
	}
	return total;
}

/* Removes finished chunks, but for the @newest few, until the rest and @others fit in @limit. */
static void remove_oldest(Chunks *chunks, uint64_t others, uint64_t limit, unsigned newest)
{
	while (chunks->finished_size + others > limit && chunks->finished.length > newest) {
		struct chunk *oldest = g_queue_pop_head(&chunks->finished);

		file_tree_remove(oldest->path);
		chunks->finished_size -= oldest->size;
		chunk_free(oldest);
	}
}

/* Each part has its own metadata, and its packets are in both places for a moment. */
static void make_room_for_part(Chunks *chunks, const char *source)
{
	const Plan *plan = chunks->plan;

	if (plan->disk_bytes)
		remove_oldest(chunks,
			      measure_unfinished(chunks) + stream_files_disk_usage(source) +
				      plan->rotate_bytes,
			      plan->disk_bytes, 0);
}

/* Takes over a chunk that LTTng has moved. */
static void adopt(Chunks *chunks, const char *source)
{
	bool in_parts = !((const struct cut *)chunks->cuts.head->data)->rotated;
	bool added = true;
	bool kept = false;
	uint64_t since = 0;

	chunks->divided |= in_parts;
	for (bool done = false; !done;) {
		struct cut *end = g_queue_pop_head(&chunks->cuts);
		/* What is left of a part that was trimmed is of use only if nothing follows it. */
		bool is_wanted =
			chunks->whole_since <= (end->rotated ? end->time : chunks->finished_until);

		if (is_wanted && in_parts)
			make_room_for_part(chunks, source);
		if (is_wanted && added)
			added = in_parts ? add_part(chunks, source, since, end)
					 : (kept = add_chunk(chunks, source, end));
		chunks->count++;
		chunks->finished_until = since = end->time;
		done = end->rotated;
		cut_free(end);
	}
	chunks->rotations_pending--;
	if (!added)
		problems_add(
			PROBLEM_PIECE,
			"a chunk could not be finished, so the trace may have holes; check the disk");
	else if (!kept)
		file_tree_remove(source);
}

static void adopt_arrivals(Chunks *chunks)
{
	g_autoptr(GPtrArray) paths = piece_list(chunks->plan->folder, PIECE_CHUNKS);
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

	for (const GList *link = chunks->finished.head; link; link = link->next)
		g_hash_table_add(known, ((struct chunk *)link->data)->path);
	for (unsigned i = 0; i < paths->len && chunks->rotations_pending; i++) {
		if (!g_hash_table_contains(known, paths->pdata[i]))
			adopt(chunks, paths->pdata[i]);
	}
}

static void begin_piece_at(const char *folder, uint64_t since)
{
	Piece piece = PIECE_WHOLE;

	piece_read(folder, &piece);
	piece.since = MAX(piece.since, since);
	piece_write(folder, piece);
}

/* As remove_oldest(), and if that is not enough, single files go too. */
static void prune(Chunks *chunks, uint64_t unfinished, uint64_t limit, unsigned newest)
{
	remove_oldest(chunks, unfinished, limit, newest);
	if (chunks->finished_size + unfinished <= limit)
		return;

	const struct chunk *left = g_queue_peek_head(&chunks->finished);
	uint64_t since =
		stream_files_trim(chunks->plan->folder, chunks->finished_size + unfinished - limit);

	if (since <= chunks->whole_since)
		return;
	chunks->whole_since = since;
	begin_piece_at(chunks->plan->folder, since);
	if (left)
		begin_piece_at(left->path, since);
}

void chunks_update(Chunks *chunks)
{
	uint64_t limit = chunks->plan->disk_bytes;
	uint64_t now = clock_monotonic_ns();

	if (now < chunks->next_look)
		return;
	chunks->next_look = now + TEND_INTERVAL_NS;
	if (chunks->rotations_pending)
		adopt_arrivals(chunks);

	uint64_t unfinished = measure_unfinished(chunks);

	if (limit)
		prune(chunks, unfinished, limit - limit / HEADROOM_PARTS, 0);
}

void chunks_finish(Chunks *chunks, uint64_t renewed)
{
	/* LTTng rotates once more at the end, if it has before. */
	chunks_note_cut(chunks, clock_monotonic_ns(), true, renewed, NULL);
	adopt_arrivals(chunks);
	if (chunks->plan->disk_bytes)
		prune(chunks, measure_unfinished(chunks), chunks->plan->disk_bytes, 1);
	g_queue_clear_full(&chunks->cuts, cut_free);
	g_queue_clear_full(&chunks->finished, chunk_free);
	g_free(chunks);
}
