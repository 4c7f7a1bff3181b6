#include "cli/top/window.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "analysis/load/load.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/packet.h"
#include "analysis/trace/trace.h"
#include "os/file-tree.h"
#include "session/session.h"
#include "weft/clock.h"

/* A process's events are usable from its first epoch on, and each begins one this often. */
#define EPOCH_LEAD_NS (1100 * NS_PER_MS)

/* A snapshot has everything in the buffers. Dropping old packets is cheaper than decoding them. */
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

/* Drops the packets that ended before @time. Returns whether @folder has a trace. */
static bool trim(const char *folder, uint64_t time)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);

	folder_find_traces(folder, traces);
	for (unsigned i = 0; i < traces->len; i++) {
		g_autofree char *index = g_build_filename(traces->pdata[i], "index", NULL);
		g_autoptr(GDir) streams = g_dir_open(traces->pdata[i], 0, NULL);

		file_tree_remove(index);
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

/* The error only serves to stop the reading. */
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

	trace_read(folders,
		   &(TraceSink){ stop_at_epoch, skip_discarded, skip_damage, .data = &search },
		   NULL);
	return search.epoch;
}

bool window_take_snapshot(WindowSnapshot *snapshot, const Plan *plan, uint64_t span_ns,
			  const char *folder, GError **error)
{
	uint64_t now = clock_monotonic_ns();
	uint64_t since = now - MIN(now, span_ns);

	if (!session_snapshot(plan, folder, error))
		return false;

	uint64_t whole_since = piece_complete_since(folder);

	snapshot->wanted = (Piece){ .since = since, .until = now };
	snapshot->piece = (Piece){ .since = MAX(whole_since, since - MIN(since, EPOCH_LEAD_NS)),
				   .until = now };
	snapshot->has_trace = trim(folder, snapshot->piece.since);
	return !snapshot->has_trace || piece_write(folder, snapshot->piece) ||
	       fail(error, "cannot write to %s: %s", folder, g_strerror(errno));
}

bool window_load(Window *window, const WindowSnapshot *snapshot, const char *folder,
		 Selection selection, GError **error)
{
	const char *const folders[] = { folder, NULL };
	uint64_t epoch = snapshot->has_trace ? find_first_epoch(folders, snapshot->piece) : 0;
	uint64_t from = MAX(epoch, snapshot->wanted.since);

	if (!epoch || from >= snapshot->wanted.until)
		return true;
	window->span_ns = snapshot->wanted.until - from;
	selection.from_ns = from - epoch;
	window->profile = profile_load(folders, &selection, NULL, error);
	return window->profile;
}

void window_clear(Window *window)
{
	g_clear_pointer(&window->profile, profile_free);
}
