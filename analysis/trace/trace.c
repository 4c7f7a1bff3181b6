#include "analysis/trace/trace.h"

#include <errno.h>
#include <unistd.h>

#include "analysis/trace/encoder.h"
#include "analysis/trace/event-class.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/graph.h"
#include "analysis/trace/metadata.h"
#include "analysis/trace/salvage.h"

/* Metadata can declare events of no size, of which a stream has no end. */
#define SIMULTANEOUS_EVENTS_MAX (1 << 20)

struct reading {
	const TraceSink *sink;
	GPtrArray *classes; /* Of EventClass, by number. */
	uint64_t timestamp;
	uint64_t simultaneous; /* Events in a row with that timestamp. */
	char *damage;
	GError *error;
};

/* Only a child whose memory libbabeltrace2 has overwritten sends such a message. */
static bool refuse_message(struct reading *reading)
{
	g_free(reading->damage);
	reading->damage = g_strdup("libbabeltrace2 made nonsense of it");
	return false;
}

static bool deliver_event(struct reading *reading, const struct message_event *body, size_t size)
{
	const Event *event =
		size >= sizeof *body && body->class < reading->classes->len
			? event_class_read(reading->classes->pdata[body->class], body, size)
			: NULL;

	if (!event)
		return refuse_message(reading);
	reading->simultaneous =
		event->timestamp == reading->timestamp ? reading->simultaneous + 1 : 0;
	reading->timestamp = event->timestamp;
	if (reading->simultaneous > SIMULTANEOUS_EVENTS_MAX)
		return fail(
			&reading->error,
			"cannot read the trace: it is damaged, with over a million events at one instant");
	return !event->name || reading->sink->event(reading->sink->data, event, &reading->error);
}

static bool add_class(struct reading *reading, const struct message_class *body, size_t size)
{
	EventClass *class = event_class_new(body, size);

	if (!class)
		return refuse_message(reading);
	g_ptr_array_add(reading->classes, class);
	return true;
}

static bool deliver(struct reading *reading, struct message_header header, const void *body)
{
	switch (header.kind) {
	case TRACE_MESSAGE_EVENT:
		return deliver_event(reading, body, header.size);
	case TRACE_MESSAGE_CLASS:
		return add_class(reading, body, header.size);
	case TRACE_MESSAGE_DISCARDED:
		reading->sink->discarded(reading->sink->data, *(const uint64_t *)body);
		return true;
	case TRACE_MESSAGE_DAMAGE:
		reading->damage = g_strndup(body, header.size);
		return false;
	case TRACE_MESSAGE_ERROR:
		return fail(&reading->error, "%.*s", (int)header.size, (const char *)body);
	default:
		return refuse_message(reading);
	}
}

static void deliver_all(struct reading *reading, Decoder *decoder)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	struct message_header header;

	while (decoder_read(decoder, &header, sizeof header)) {
		if (header.size < sizeof(uint64_t) || header.size > MESSAGE_SIZE_MAX) {
			refuse_message(reading);
			return;
		}
		if (header.size > body->len)
			g_byte_array_set_size(body, header.size);
		if (!decoder_read(decoder, body->data, header.size) ||
		    !deliver(reading, header, body->data))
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

/* Returns the stand-ins that it has put in the place of traces. */
static GPtrArray *salvage_traces(GPtrArray *traces, const TraceSink *sink)
{
	GPtrArray *stand_ins = g_ptr_array_new_with_free_func((GDestroyNotify)salvage_destroy);

	for (unsigned i = 0; i < traces->len; i++) {
		char *stand_in = salvage_create(traces->pdata[i]);

		if (!stand_in)
			continue;
		sink->damaged(
			sink->data,
			"a stream ends in the middle of a packet, or has one that makes no sense");
		g_ptr_array_add(stand_ins, stand_in);
		g_free(traces->pdata[i]);
		traces->pdata[i] = g_strdup(stand_in);
	}
	return stand_ins;
}

/* The work of opening traces grows with their number, their metadata and their packets. */
static unsigned size_setup(const GPtrArray *traces)
{
	uint64_t size = 1 + traces->len / 8;

	for (unsigned i = 0; i < traces->len; i++) {
		g_autofree char *metadata = g_build_filename(traces->pdata[i], "metadata", NULL);

		size += (folder_size(metadata) >> 20) + (folder_size(traces->pdata[i]) >> 30);
	}
	return size;
}

/* Runs in the child. */
static void decode(Decoder *decoder, void *traces)
{
	Sources sources = { .traces = traces, .setup_size = size_setup(traces) };

	sources_decode(decoder, &sources);
	if (sources.error)
		encoder_put_text(decoder, TRACE_MESSAGE_ERROR, sources.error->message);
	else if (sources.damage)
		encoder_put_text(decoder, TRACE_MESSAGE_DAMAGE, sources.damage);
}

static bool read_traces(GPtrArray *traces, const TraceSink *sink, GError **error)
{
	g_autoptr(GPtrArray) classes =
		g_ptr_array_new_with_free_func((GDestroyNotify)event_class_free);
	struct reading reading = { .sink = sink, .classes = classes };
	Decoder *decoder = decoder_start(decode, traces, error);

	if (!decoder)
		return false;
	deliver_all(&reading, decoder);

	g_autofree char *breakdown = decoder_finish(decoder);
	g_autofree char *damage = reading.damage;

	if (reading.error)
		g_propagate_error(error, reading.error);
	else if (breakdown || damage)
		sink->damaged(sink->data, breakdown ? breakdown : damage);
	return !reading.error;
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

	G_GNUC_UNUSED g_autoptr(GPtrArray) stand_ins = salvage_traces(traces, sink);

	return read_traces(traces, sink, error);
}
