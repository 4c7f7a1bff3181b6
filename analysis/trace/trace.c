#include "analysis/trace/trace.h"

#include <errno.h>
#include <unistd.h>

#include "analysis/trace/event-class.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/graph.h"
#include "analysis/trace/metadata.h"
#include "analysis/trace/salvage.h"

/* Corrupt metadata can declare events of size zero, and a stream of those never ends. */
#define SIMULTANEOUS_EVENTS_MAX (1 << 20)

struct reader {
	const TraceSink *sink;
	GPtrArray *classes; /* Of EventClass, by number. */
	uint64_t timestamp;
	uint64_t simultaneous; /* Events in a row with that timestamp. */
	char *damage;
	GError *error;
};

static void report_damage(const TraceSink *sink, const char *reason)
{
	if (sink->damaged)
		sink->damaged(sink->data, reason);
}

/* A child sends a malformed message only if libbabeltrace2 has overwritten its memory. */
static bool refuse_message(struct reader *reader)
{
	g_free(reader->damage);
	reader->damage = g_strdup("libbabeltrace2 made nonsense of it");
	return false;
}

static bool deliver_event(struct reader *reader, const struct message_event *body, size_t size)
{
	const Event *event =
		size >= sizeof *body && body->class < reader->classes->len
			? event_class_read(reader->classes->pdata[body->class], body, size)
			: NULL;

	if (!event)
		return refuse_message(reader);
	reader->simultaneous = event->timestamp == reader->timestamp ? reader->simultaneous + 1 : 0;
	reader->timestamp = event->timestamp;
	if (reader->simultaneous > SIMULTANEOUS_EVENTS_MAX)
		return fail(
			&reader->error,
			"cannot read the trace: it is damaged, with over a million events at one instant");
	return !event->name || reader->sink->event(reader->sink->data, event, &reader->error);
}

static bool add_class(struct reader *reader, const struct message_class *body, size_t size)
{
	EventClass *class = event_class_new(body, size);

	if (!class)
		return refuse_message(reader);
	g_ptr_array_add(reader->classes, class);
	return true;
}

static bool deliver(struct reader *reader, struct message_header header, const void *body)
{
	switch (header.kind) {
	case TRACE_MESSAGE_EVENT:
		return deliver_event(reader, body, header.size);
	case TRACE_MESSAGE_CLASS:
		return add_class(reader, body, header.size);
	case TRACE_MESSAGE_DISCARDED:
		if (reader->sink->discarded)
			reader->sink->discarded(reader->sink->data, *(const uint64_t *)body);
		return true;
	case TRACE_MESSAGE_DROPPED:
		if (header.size < sizeof(TraceDrop))
			return refuse_message(reader);
		if (reader->sink->dropped)
			reader->sink->dropped(reader->sink->data, body);
		return true;
	case TRACE_MESSAGE_DAMAGE:
		reader->damage = g_strndup(body, header.size);
		return false;
	case TRACE_MESSAGE_ERROR:
		return fail(&reader->error, "%.*s", (int)header.size, (const char *)body);
	default:
		return refuse_message(reader);
	}
}

static void deliver_all(struct reader *reader, Decoder *decoder)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	struct message_header header;

	while (decoder_read(decoder, &header, sizeof header)) {
		if (header.size < sizeof(uint64_t) || header.size > MESSAGE_SIZE_MAX) {
			refuse_message(reader);
			return;
		}
		if (header.size > body->len)
			g_byte_array_set_size(body, header.size);
		if (!decoder_read(decoder, body->data, header.size) ||
		    !deliver(reader, header, body->data))
			return;
	}
}

static bool find_traces(const char *folder, GPtrArray *traces, GError **error)
{
	g_autoptr(GPtrArray) here = g_ptr_array_new_with_free_func(g_free);

	if (access(folder, R_OK) != 0)
		return fail(error, "cannot read %s: %s", folder, g_strerror(errno));
	if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
		return fail(error, "%s is not a folder; name the one that holds the trace", folder);
	folder_find_traces(folder, here);
	if (here->len == 0)
		return fail(error, "%s holds no trace: there is no 'metadata' file under it",
			    folder);
	folder_find_traces(folder, traces);
	return true;
}

/* Another tracer's clock may not merge with ours, and a kernel's events would take long to skip. */
static bool drop_foreign_traces(GPtrArray *traces, GError **error)
{
	for (unsigned i = traces->len; i-- > 0;) {
		bool foreign;

		if (!metadata_check(traces->pdata[i], &foreign, error))
			return false;
		if (foreign)
			g_ptr_array_remove_index(traces, i);
	}
	return true;
}

/* Replaces each truncated trace by a repaired copy. Freeing the result removes the copies. */
static GPtrArray *salvage_traces(GPtrArray *traces, const TraceSink *sink)
{
	GPtrArray *copies = g_ptr_array_new_with_free_func((GDestroyNotify)salvage_destroy);

	for (unsigned i = 0; i < traces->len; i++) {
		char *copy = salvage_create(traces->pdata[i]);

		if (!copy)
			continue;
		report_damage(
			sink,
			"a stream ends in the middle of a packet, or has one that makes no sense");
		g_ptr_array_add(copies, copy);
		g_free(traces->pdata[i]);
		traces->pdata[i] = g_strdup(copy);
	}
	return copies;
}

static bool read_traces(GPtrArray *traces, const TraceSink *sink, GError **error)
{
	g_autoptr(GPtrArray) classes =
		g_ptr_array_new_with_free_func((GDestroyNotify)event_class_free);
	struct reader reader = { .sink = sink, .classes = classes };
	Decoder *decoder = decoder_start(graph_run, traces, error);

	if (!decoder)
		return false;
	deliver_all(&reader, decoder);

	g_autofree char *failure = decoder_finish(decoder);
	g_autofree char *damage = reader.damage;

	if (reader.error)
		g_propagate_error(error, reader.error);
	else if (failure || damage)
		report_damage(sink, failure ? failure : damage);
	return !reader.error;
}

bool trace_read(const char *const *folders, const TraceSink *sink, GError **error)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);

	for (const char *const *folder = folders; *folder; folder++) {
		if (!find_traces(*folder, traces, error))
			return false;
	}
	if (!drop_foreign_traces(traces, error))
		return false;
	if (traces->len == 0)
		return fail(
			error,
			"%s has only the kernel's or other tracers' events, and none from LTTng-UST",
			folders[0]);

	G_GNUC_UNUSED g_autoptr(GPtrArray) copies = salvage_traces(traces, sink);

	return read_traces(traces, sink, error);
}
