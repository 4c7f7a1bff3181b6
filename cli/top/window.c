#include "cli/top/window.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "analysis/model/piece.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/packet.h"
#include "analysis/trace/trace.h"
#include "cli/record/session.h"
#include "cli/record/tree.h"
#include "weft/clock.h"

/* A process counts from its first epoch, and each begins one within this time. */
#define LEAD_NS (1100 * NS_PER_MS)

/* A snapshot has all that the buffers hold, and decoding is the costly part. */
static void drop_packets_before(const char *stream, uint64_t time)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(stream, false, NULL);
	const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
	size_t size = file ? g_mapped_file_get_length(file) : 0;
	size_t start = 0;

	for (struct packet packet; bytes && size - start >= sizeof packet;
	     start += packet.packet_bits / CHAR_BIT) {
		memcpy(&packet, bytes + start, sizeof packet);
		if (packet.magic != PACKET_MAGIC || packet.ended >= time ||
		    packet.packet_bits < CHAR_BIT || packet.packet_bits / CHAR_BIT > size - start)
			break;
	}
	if (start && unlink(stream) == 0 && start < size)
		g_file_set_contents_full(stream, bytes + start, (gssize)(size - start),
					 G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

/* Returns whether there is a trace. */
static bool trim(const char *folder, uint64_t time)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);

	folder_find_traces(folder, traces);
	for (unsigned i = 0; i < traces->len; i++) {
		g_autofree char *index = g_build_filename(traces->pdata[i], "index", NULL);
		g_autoptr(GDir) streams = g_dir_open(traces->pdata[i], 0, NULL);

		tree_remove(index);
		for (const char *name; streams && (name = g_dir_read_name(streams));) {
			g_autofree char *path = g_build_filename(traces->pdata[i], name, NULL);

			drop_packets_before(path, time);
		}
	}
	return traces->len;
}

struct search {
	Piece piece;
	uint64_t epoch;
};

static bool stop_at_epoch(void *data, const Event *event, GError **error)
{
	struct search *search = data;

	if (event->timestamp < search->piece.since ||
	    event->name != g_quark_from_static_string("weft:epoch"))
		return true;
	if (event->timestamp <= search->piece.until)
		search->epoch = event_number(event, "time");
	return fail(error, "found");
}

static void skip_discarded(G_GNUC_UNUSED void *data, G_GNUC_UNUSED uint64_t count)
{
}

static void skip_damage(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *reason)
{
}

static uint64_t find_first_epoch(const char *const *folders, Piece piece)
{
	struct search search = { .piece = piece };

	trace_read(folders, &(TraceSink){ stop_at_epoch, skip_discarded, skip_damage, &search },
		   NULL);
	return search.epoch;
}

static bool load(Window *window, const char *folder, Piece wanted, Symbols *symbols, GError **error)
{
	const char *const folders[] = { folder, NULL };
	uint64_t whole_since = piece_whole_since(folder);
	Piece piece = { .since = MAX(whole_since, wanted.since - MIN(wanted.since, LEAD_NS)),
			.until = wanted.until };
	uint64_t epoch = trim(folder, piece.since) ? find_first_epoch(folders, piece) : 0;
	uint64_t from = MAX(epoch, wanted.since);

	if (!epoch || from >= wanted.until)
		return true;
	if (!piece_write(folder, piece))
		return fail(error, "cannot write to %s: %s", folder, g_strerror(errno));
	window->span_ns = wanted.until - from;
	window->profile = profile_load(
		folders, &(Selection){ .from_ns = from - epoch, .symbols = symbols }, NULL, error);
	return window->profile;
}

bool window_load(Window *window, const Plan *plan, uint64_t span_ns, const char *scratch,
		 Symbols *symbols, GError **error)
{
	uint64_t now = clock_monotonic_ns();
	bool loaded =
		session_snapshot(plan, scratch, error) &&
		load(window, scratch, (Piece){ .since = now - MIN(now, span_ns), .until = now },
		     symbols, error);

	tree_remove(scratch);
	return loaded;
}

void window_clear(Window *window)
{
	g_clear_pointer(&window->profile, profile_free);
}
