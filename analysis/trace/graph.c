#include "analysis/trace/graph.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/trace/encoder.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/metadata.h"
#include "config.h"

/*
 * This is the version of libbabeltrace2's message interchange protocol. Version 1 came with
 * babeltrace 2.1, and CTF 2 needs it.
 */
#ifdef HAVE_BT_CLOCK_CLASS_GET_UID
#define MIP_VERSION 1
#else
#define MIP_VERSION 0
#endif

/* Mapped pages are released this often. libbabeltrace2 decodes a megabyte or two in that time. */
#define RELEASE_INTERVAL_US 10000

typedef const bt_plugin Plugin;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plugin, bt_plugin_put_ref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_value, bt_value_put_ref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_query_executor, bt_query_executor_put_ref)

struct run {
	Decoder *decoder;
	const GPtrArray *traces;
	unsigned setup_size;    /* For decoder_begin_step(), while traces are opened or closed. */
	GHashTable *real_paths; /* The set of the traces' folders, from find_real_path(). */
	int64_t released_at_us;
	GError *error; /* Why nothing could be read. */
	char *damage;  /* Why a part could not be read. */
};

/* Returns the innermost cause of libbabeltrace2's last error, and clears that error. */
static char *take_cause(void)
{
	const bt_error *error = bt_current_thread_take_error();
	char *cause = NULL;

	if (error && bt_error_get_cause_count(error) > 0)
		cause = g_strdup(
			bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0)));
	if (error)
		bt_error_release(error);

	/* Cut off the details after the sentence: the addresses and sizes of internal objects. */
	char *details = cause ? strchr(cause, '=') : NULL;

	details = details ? g_strrstr_len(cause, details - cause, ": ") : NULL;
	if (details)
		*details = '\0';
	return cause ? cause : g_strdup("libbabeltrace2 gave no reason");
}

static bool fail_with_cause(GError **error, const char *what)
{
	g_autofree char *cause = take_cause();

	return fail(error, "cannot read %s: %s", what, cause);
}

/* Returns the folder's path as /proc/self/maps shows it, even if we may not walk that path. */
static char *find_real_path(const char *folder)
{
	int descriptor = open(folder, O_PATH | O_CLOEXEC);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", descriptor);
	char *path = g_file_read_link(link, NULL);

	if (descriptor >= 0)
		close(descriptor);
	return path ? path : g_strdup(folder);
}

/*
 * libbabeltrace2 maps 8 MiB of each stream at a time, and there is a stream for each CPU of each
 * host. This drops the pages of the files in @folders, which would otherwise stay resident. A page
 * that is needed again comes back from the page cache.
 */
static void release_pages(GHashTable *folders)
{
	g_autofree char *text = NULL;
	char *rest, *start, *end;

	if (!g_file_get_contents("/proc/self/maps", &text, NULL, NULL))
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		const char *path = strchr(line, '/');
		g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;

		if (folder && g_hash_table_contains(folders, folder) &&
		    sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2)
			madvise(start, end - start, MADV_DONTNEED);
	}
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
								  void *data)
{
	struct run *run = data;
	bt_message_array_const messages;
	uint64_t count;

	switch (bt_message_iterator_next(iterator, &messages, &count)) {
	case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
		break;
	case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
		return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
	default:
		return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
	}
	if (g_get_monotonic_time() > run->released_at_us + RELEASE_INTERVAL_US) {
		release_pages(run->real_paths);
		run->released_at_us = g_get_monotonic_time();
	}
	decoder_begin_step(run->decoder, 1);
	for (uint64_t i = 0; i < count; i++)
		encoder_put(run->decoder, messages[i]);
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

/*
 * Returns the name of the folder's group, or NULL if its metadata is invalid. The rotated chunks
 * and snapshots of one trace share a group, and must be read by one source.
 */
static char *find_group(const bt_component_class_source *ctf, const char *folder)
{
	g_autoptr(bt_value) parameters = bt_value_map_create();
	const bt_value *result = NULL;
	const bt_value *group = NULL;

	/* babeltrace 2.1 aborts on empty metadata. */
	if (metadata_is_empty(folder))
		return NULL;
	bt_value_map_insert_string_entry(parameters, "type", "directory");
	bt_value_map_insert_string_entry(parameters, "input", folder);

	g_autoptr(bt_query_executor) query =
		bt_query_executor_create(bt_component_class_source_as_component_class_const(ctf),
					 "babeltrace.support-info", parameters);

	if (bt_query_executor_query(query, &result) != 0)
		return NULL;
	if (bt_value_is_map(result))
		group = bt_value_map_borrow_entry_value_const(result, "group");

	char *name = g_strdup(group ? bt_value_string_get(group) : folder);

	bt_value_put_ref(result);
	return name;
}

/* The error names the original trace, even if @folder is a repaired copy from salvage.c. */
static bool fail_as_damaged(GError **error, const char *folder)
{
	g_autofree char *link = g_build_filename(folder, "metadata", NULL);
	g_autofree char *target = g_file_read_link(link, NULL);
	g_autofree char *trace = g_path_get_dirname(target ? target : link);
	g_autofree char *cause = take_cause();

	return fail(error, "cannot read %s: its metadata or a packet's header is damaged (%s)",
		    trace, cause);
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
		return fail_as_damaged(error, first);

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
			const bt_component_filter *muxer, struct run *run)
{
	const GPtrArray *traces = run->traces;
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)bt_value_put_ref);
	GHashTableIter iterator;
	const char *name;
	bt_value *inputs;

	for (unsigned i = 0; i < traces->len; i++) {
		g_autofree char *group = find_group(ctf, traces->pdata[i]);

		decoder_begin_step(run->decoder, run->setup_size);
		if (!group) {
			bt_current_thread_clear_error();
			g_free(run->damage);
			run->damage = g_strdup_printf("%s/metadata is empty, cut short or not CTF",
						      (char *)traces->pdata[i]);
			continue;
		}
		inputs = g_hash_table_lookup(groups, group);
		if (!inputs) {
			inputs = bt_value_array_create();
			g_hash_table_insert(groups, g_strdup(group), inputs);
		}
		bt_value_array_append_string_element(inputs, traces->pdata[i]);
	}
	if (g_hash_table_size(groups) == 0)
		return fail(&run->error, "cannot read the trace: %s", run->damage);
	g_hash_table_iter_init(&iterator, groups);
	while (g_hash_table_iter_next(&iterator, (void **)&name, (void **)&inputs)) {
		decoder_begin_step(run->decoder, run->setup_size);
		if (!add_source(graph, ctf, name, inputs, muxer, &run->error))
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

static bool build_graph(bt_graph *graph, struct run *run)
{
	GError **error = &run->error;
	g_autoptr(Plugin) ctf = load_plugin("ctf");
	g_autoptr(Plugin) utils = load_plugin("utils");
	const bt_component_filter *muxer;
	const bt_component_sink *sink;

	if (!ctf || !utils)
		return fail(error, "libbabeltrace2's ctf and utils plugins are not installed");
	if (bt_graph_add_filter_component(
		    graph, bt_plugin_borrow_filter_component_class_by_name_const(utils, "muxer"),
		    "muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) != 0 ||
	    bt_graph_add_simple_sink_component(graph, "weft", NULL, consume, NULL, run, &sink) !=
		    0 ||
	    bt_graph_connect_ports(
		    graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
		    bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL) != 0)
		return fail_with_cause(error, "any trace");
	return add_sources(graph, bt_plugin_borrow_source_component_class_by_name_const(ctf, "fs"),
			   muxer, run);
}

/* The work of opening traces grows with their number, their metadata and their packets. */
static unsigned estimate_setup_size(const GPtrArray *traces)
{
	uint64_t size = 1 + traces->len / 8;

	for (unsigned i = 0; i < traces->len; i++) {
		g_autofree char *metadata = g_build_filename(traces->pdata[i], "metadata", NULL);

		size += (folder_size(metadata) >> 20) + (folder_size(traces->pdata[i]) >> 30);
	}
	return size;
}

void graph_run(Decoder *decoder, void *traces)
{
	struct run run = { decoder, traces, .setup_size = estimate_setup_size(traces) };

	run.real_paths = g_hash_table_new(g_str_hash, g_str_equal);
	for (unsigned i = 0; i < run.traces->len; i++)
		g_hash_table_add(run.real_paths, find_real_path(run.traces->pdata[i]));
	encoder_init();
	decoder_begin_step(decoder, run.setup_size);
	bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);

	bt_graph *graph = bt_graph_create(MIP_VERSION);

	if (build_graph(graph, &run) && bt_graph_run(graph) != BT_GRAPH_RUN_STATUS_OK) {
		g_free(run.damage);
		run.damage = take_cause();
	}
	decoder_begin_step(decoder, run.setup_size);
	bt_graph_put_ref(graph);
	if (run.error)
		encoder_put_text(decoder, TRACE_MESSAGE_ERROR, run.error->message);
	else if (run.damage)
		encoder_put_text(decoder, TRACE_MESSAGE_DAMAGE, run.damage);
}
