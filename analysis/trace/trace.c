#include "analysis/trace/trace.h"

#include <babeltrace2/babeltrace.h>
#include <errno.h>
#include <unistd.h>

#include "analysis/trace/folder.h"
#include "analysis/trace/salvage.h"

/* LTTng's counter has been seen to run backwards, which reads as 2^63 events. */
#define DISCARDED_PLAUSIBLE_MAX (1ULL << 40)

typedef const bt_plugin Plugin;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plugin, bt_plugin_put_ref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_graph, bt_graph_put_ref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_value, bt_value_put_ref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_query_executor, bt_query_executor_put_ref)

struct reading {
	const TraceSink *sink;
	GHashTable *classes; /* What all events of a class have in common, as an Event. */
	GError *error;
};

/* The innermost cause of libbabeltrace2's last error, which it then forgets. */
static char *take_cause(void)
{
	const bt_error *error = bt_current_thread_take_error();
	char *cause = NULL;

	if (error && bt_error_get_cause_count(error) > 0)
		cause = g_strdup(
			bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0)));
	if (error)
		bt_error_release(error);
	return cause ? cause : g_strdup("libbabeltrace2 gave no reason");
}

static bool fail_with_cause(GError **error, const char *what)
{
	g_autofree char *cause = take_cause();

	return fail(error, "cannot read %s: %s", what, cause);
}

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
	if (!event->name)
		return true;
	event->raw = raw;
	event->timestamp = bt_clock_snapshot_get_value(
		bt_message_event_borrow_default_clock_snapshot_const(message));
	return reading->sink->event(reading->sink->data, event, &reading->error);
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
		sink->discarded(sink->data, count);
		return true;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		sink->discarded(sink->data, 0);
		return true;
	default:
		return true;
	}
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
								  void *data)
{
	struct reading *reading = data;
	bt_message_array_const messages;
	uint64_t count;
	bool going = true;

	switch (bt_message_iterator_next(iterator, &messages, &count)) {
	case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
		break;
	case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
		return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
	default:
		return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
	}
	for (uint64_t i = 0; i < count; i++) {
		going = going && deliver(reading, messages[i]);
		bt_message_put_ref(messages[i]);
	}
	return going ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK
		     : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
}

/* Rotated chunks and snapshots of one trace share a group, and have to be read as one. */
static char *find_group(const bt_component_class_source *ctf, const char *folder)
{
	g_autoptr(bt_value) question = bt_value_map_create();
	const bt_value *answer = NULL;
	const bt_value *group = NULL;

	bt_value_map_insert_string_entry(question, "type", "directory");
	bt_value_map_insert_string_entry(question, "input", folder);

	g_autoptr(bt_query_executor) query =
		bt_query_executor_create(bt_component_class_source_as_component_class_const(ctf),
					 "babeltrace.support-info", question);

	if (bt_query_executor_query(query, &answer) == 0 && bt_value_is_map(answer))
		group = bt_value_map_borrow_entry_value_const(answer, "group");
	bt_current_thread_clear_error();

	char *name = g_strdup(group ? bt_value_string_get(group) : folder);

	bt_value_put_ref(answer);
	return name;
}

static bool add_source(bt_graph *graph, const bt_component_class_source *ctf, const char *group,
		       bt_value *inputs, const bt_component_filter *muxer, GError **error)
{
	const char *first = bt_value_string_get(bt_value_array_borrow_element_by_index(inputs, 0));
	g_autoptr(bt_value) parameters = bt_value_map_create();
	const bt_component_source *source;

	bt_value_map_insert_entry(parameters, "inputs", inputs);
	if (bt_graph_add_source_component(graph, ctf, group, parameters, BT_LOGGING_LEVEL_NONE,
					  &source) != 0)
		return fail_with_cause(error, first);

	for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++) {
		/* The muxer always has one free port, its last. */
		uint64_t last = bt_component_filter_get_input_port_count(muxer) - 1;

		if (bt_graph_connect_ports(
			    graph, bt_component_source_borrow_output_port_by_index_const(source, i),
			    bt_component_filter_borrow_input_port_by_index_const(muxer, last),
			    NULL) != 0)
			return fail_with_cause(error, first);
	}
	return true;
}

static bool add_sources(bt_graph *graph, const bt_component_class_source *ctf,
			const GPtrArray *traces, const bt_component_filter *muxer, GError **error)
{
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)bt_value_put_ref);
	GHashTableIter iterator;
	const char *name;
	bt_value *inputs;

	for (unsigned i = 0; i < traces->len; i++) {
		g_autofree char *group = find_group(ctf, traces->pdata[i]);

		inputs = g_hash_table_lookup(groups, group);
		if (!inputs) {
			inputs = bt_value_array_create();
			g_hash_table_insert(groups, g_strdup(group), inputs);
		}
		bt_value_array_append_string_element(inputs, traces->pdata[i]);
	}
	g_hash_table_iter_init(&iterator, groups);
	while (g_hash_table_iter_next(&iterator, (void **)&name, (void **)&inputs)) {
		if (!add_source(graph, ctf, name, inputs, muxer, error))
			return false;
	}
	return true;
}

static Plugin *load_plugin(const char *name)
{
	Plugin *plugin = NULL;

	bt_plugin_find(name, BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
	bt_current_thread_clear_error();
	return plugin;
}

static bool build_graph(bt_graph *graph, const GPtrArray *traces, struct reading *reading,
			GError **error)
{
	g_autoptr(Plugin) ctf = load_plugin("ctf");
	g_autoptr(Plugin) utils = load_plugin("utils");
	const bt_component_filter *muxer;
	const bt_component_sink *sink;

	if (!ctf || !utils)
		return fail(error, "libbabeltrace2's ctf and utils plugins are not installed");
	if (bt_graph_add_filter_component(
		    graph, bt_plugin_borrow_filter_component_class_by_name_const(utils, "muxer"),
		    "muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) != 0 ||
	    bt_graph_add_simple_sink_component(graph, "weft", NULL, consume, NULL, reading,
					       &sink) != 0 ||
	    bt_graph_connect_ports(
		    graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
		    bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL) != 0)
		return fail_with_cause(error, "any trace");
	return add_sources(graph, bt_plugin_borrow_source_component_class_by_name_const(ctf, "fs"),
			   traces, muxer, error);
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

/* Returns the stand-ins that it has put in the place of traces. */
static GPtrArray *salvage_traces(GPtrArray *traces, const TraceSink *sink)
{
	GPtrArray *stand_ins = g_ptr_array_new_with_free_func((GDestroyNotify)salvage_destroy);

	for (unsigned i = 0; i < traces->len; i++) {
		char *stand_in = salvage_create(traces->pdata[i]);

		if (!stand_in)
			continue;
		sink->damaged(sink->data, "a stream ends in the middle of a packet");
		g_ptr_array_add(stand_ins, stand_in);
		g_free(traces->pdata[i]);
		traces->pdata[i] = g_strdup(stand_in);
	}
	return stand_ins;
}

bool trace_read(const char *const *folders, const TraceSink *sink, GError **error)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) classes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct reading reading = { .sink = sink, .classes = classes };

	for (; *folders; folders++) {
		if (!find_traces(*folders, traces, error))
			return false;
	}
	bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);

	G_GNUC_UNUSED g_autoptr(GPtrArray) stand_ins = salvage_traces(traces, sink);
	g_autoptr(bt_graph) graph = bt_graph_create(0);

	if (!build_graph(graph, traces, &reading, error))
		return false;
	if (bt_graph_run(graph) != BT_GRAPH_RUN_STATUS_OK) {
		g_autofree char *cause = take_cause();

		sink->damaged(sink->data, cause);
	}
	if (!reading.error)
		return true;
	g_propagate_error(error, reading.error);
	return false;
}
