#include "analysis/trace/span.h"

#include <fcntl.h>
#include <unistd.h>

#include "analysis/for-each.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/packet.h"

static void add_stream(TraceSpan *span, const char *path)
{
	int file =
		g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct packet packet;

	if (file < 0)
		return;
	for (off_t at = 0; pread(file, &packet, sizeof packet, at) == sizeof packet &&
			   packet.magic == PACKET_MAGIC && packet.packet_bits / 8 >= sizeof packet;
	     at += (off_t)(packet.packet_bits / 8)) {
		span->began = MIN(span->began, packet.began);
		span->ended = MAX(span->ended, packet.ended);
	}
	close(file);
}

TraceSpan trace_span(const char *const *folders)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);
	TraceSpan span = { .began = UINT64_MAX };

	for (; *folders; folders++)
		folder_find_traces(*folders, traces);
	for_each_item(const char *, trace, traces) {
		g_autoptr(GDir) folder = g_dir_open(trace, 0, NULL);

		for (const char *name; folder && (name = g_dir_read_name(folder));) {
			g_autofree char *path = g_build_filename(trace, name, NULL);

			add_stream(&span, path);
		}
	}
	return span;
}

unsigned trace_span_percent(TraceSpan span, uint64_t timestamp)
{
	if (timestamp <= span.began || span.ended <= span.began)
		return 0;
	return (unsigned)MIN(
		100.0 * (double)(timestamp - span.began) / (double)(span.ended - span.began), 99);
}
