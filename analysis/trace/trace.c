#include "analysis/trace/trace.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analysis/trace/folder.h"
#include "analysis/trace/metadata.h"
#include "analysis/trace/salvage.h"
#include "analysis/trace/sources.h"

/* LTTng's counter has been seen to run backwards, which reads as 2^63 events. */
#define DISCARDED_PLAUSIBLE_MAX (1ULL << 40)

/* Metadata can declare events of no size, of which a stream has no end. */
#define SIMULTANEOUS_EVENTS_MAX (1 << 20)

struct reading {
	const TraceSink *sink;
	GHashTable *classes; /* What all events of a class have in common, as an Event. */
	uint64_t timestamp;
	uint64_t simultaneous; /* Events in a row with that timestamp. */
	GError *error;
};

static Event *describe_class(const bt_message *message)
{
	const bt_event *raw = bt_message_event_borrow_event_const(message);
	const bt_stream *stream = bt_event_borrow_stream_const(raw);
	const bt_value *host = bt_trace_borrow_environment_entry_value_by_name_const(
		bt_stream_borrow_trace_const(stream), "hostname");
	const bt_clock_class *clock =
		bt_message_event_borrow_stream_class_default_clock_class_const(message);
	g_autofree char *host_name = g_utf8_make_valid(
		host && bt_value_is_string(host) ? bt_value_string_get(host) : "", -1);
	Event *event = g_new0(Event, 1);

	/* Without a clock it is nobody's event that we know, and keeps no name. */
	if (clock && bt_clock_class_cycles_to_ns_from_origin(clock, 0, &event->origin_ns) == 0)
		event->name = g_quark_from_string(
			bt_event_class_get_name(bt_event_borrow_class_const(raw)));
	bt_current_thread_clear_error();
	event->host = g_intern_string(host_name);
	return event;
}

static bool deliver_event(struct reading *reading, const bt_message *message)
{
	const bt_event *raw = bt_message_event_borrow_event_const(message);
	const bt_event_class *class = bt_event_borrow_class_const(raw);
	Event *event = g_hash_table_lookup(reading->classes, class);

	if (!event) {
		event = describe_class(message);
		g_hash_table_insert(reading->classes, (void *)class, event);
	}
	event->raw = raw;
	if (event->name)
		event->timestamp = bt_clock_snapshot_get_value(
			bt_message_event_borrow_default_clock_snapshot_const(message));
	reading->simultaneous =
		event->timestamp == reading->timestamp ? reading->simultaneous + 1 : 0;
	reading->timestamp = event->timestamp;
	if (reading->simultaneous > SIMULTANEOUS_EVENTS_MAX)
		return fail(
			&reading->error,
			"cannot read the trace: it is damaged, with over a million events at one instant");
	return !event->name || reading->sink->event(reading->sink->data, event, &reading->error);
}

/* What a channel of other applications' events has dropped is no loss of ours. */
static bool may_have_our_events(const bt_stream *stream)
{
	const bt_stream_class *class = bt_stream_borrow_class_const(stream);

	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(class); i++) {
		const char *name = bt_event_class_get_name(
			bt_stream_class_borrow_event_class_by_index_const(class, i));

		if (name &&
		    (g_str_has_prefix(name, "weft:") || g_str_has_prefix(name, "lttng_ust_")) &&
		    !g_str_has_prefix(name, "lttng_ust_trace"))
			return true;
	}
	return false;
}

static bool deliver(struct reading *reading, const bt_message *message)
{
	const TraceSink *sink = reading->sink;
	uint64_t count = 0;

	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return deliver_event(reading, message);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		if (!bt_message_discarded_events_get_count(message, &count) ||
		    count > DISCARDED_PLAUSIBLE_MAX)
			count = 0;
		if (may_have_our_events(bt_message_discarded_events_borrow_stream_const(message)))
			sink->discarded(sink->data, count);
		return true;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		if (may_have_our_events(bt_message_discarded_packets_borrow_stream_const(message)))
			sink->discarded(sink->data, 0);
		return true;
	default:
		return true;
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

/* libbabeltrace2 keeps a descriptor for each stream, and leaks one for each trace. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static bool read_traces(const GPtrArray *traces, const TraceSink *sink, GError **error)
{
	g_autoptr(GHashTable) classes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct reading reading = { .sink = sink, .classes = classes };
	Sources sources = { .traces = traces, .setup_size = size_setup(traces) };
	Decoder *decoder = decoder_start(sources_decode, &sources);

	for (const bt_message *message; (message = decoder_next(decoder));) {
		if (!deliver(&reading, message))
			break;
	}

	g_autofree char *breakdown = decoder_finish(decoder);
	g_autofree char *damage = sources.damage;
	GError *failure = sources.error ? sources.error : reading.error;

	if (failure)
		g_propagate_error(error, failure);
	else if (breakdown || damage)
		sink->damaged(sink->data, breakdown ? breakdown : damage);
	return !failure;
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

	allow_many_files();
	return read_traces(traces, sink, error);
}
