/* Sorts CTF traces into recordings, and finds out what each of those ran, and when. */
#include <string.h>

#include "analysis/load/recordings.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/marker.h"
#include "analysis/trace/metadata.h"
#include "analysis/trace/session-name.h"
#include "analysis/trace/span.h"
#include "analysis/trace/trace.h"
#include "weft/clock.h"

/* Every epoch names its process, so a trace that has not done so by now never will. */
#define EVENTS_BEFORE_COMMAND_MAX 100000

/* Within this time, every running process begins an epoch. */
#define NAMING_NS (2 * NS_PER_S)

/* A user may give many sessions one name, so the time at which it was made tells them apart. */
static char *name_recording(const char *trace, const char *session, GStrv *labels)
{
	g_autofree char *name = session_name_split(session, labels);
	g_autofree char *created = metadata_environment(trace, "trace_creation_datetime");

	if (session_name_is_own(session) || !created)
		return g_steal_pointer(&name);
	return g_strdup_printf("%s-%.15s", name, created);
}

static bool lies_in_own_folder(const char *trace)
{
	g_autofree char *folder = g_strdup(trace);

	for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
		g_autofree char *marker = g_build_filename(folder, MARKER_NAME, NULL);

		if (g_file_test(marker, G_FILE_TEST_EXISTS))
			return true;
	}
	return false;
}

/* LTTng names a snapshot's folder NAME-DATE-TIME-NUMBER, and puts "ust" in it. */
static char *find_snapshot(const char *trace)
{
	const char *end = g_strrstr(trace, "/ust/");

	return end ? g_strndup(trace, end - trace) : g_strdup(trace);
}

static uint64_t snapshot_number(const char *snapshot)
{
	const char *dash = strrchr(snapshot, '-');

	return dash ? g_ascii_strtoull(dash + 1, NULL, 10) : 0;
}

/* Snapshots overlap and leave gaps, so only the latest is read. Returns whether @trace is in it. */
static bool keep_latest_snapshot(Recording *recording, const char *trace)
{
	g_autofree char *snapshot = find_snapshot(trace);

	if (recording->snapshot &&
	    snapshot_number(snapshot) <= snapshot_number(recording->snapshot))
		return g_str_equal(snapshot, recording->snapshot);
	g_ptr_array_set_size(recording->traces, 0);
	g_free(recording->snapshot);
	recording->snapshot = g_steal_pointer(&snapshot);
	return true;
}

static void add_trace(GPtrArray *recordings, GHashTable *index, const char *trace, unsigned folder)
{
	g_autofree char *session = metadata_environment(trace, "trace_name");
	g_autofree char *hostname = metadata_environment(trace, "hostname");
	g_auto(GStrv) labels = NULL;
	g_autofree char *name = name_recording(trace, session ?: "unnamed", &labels);
	g_autofree char *key = g_strconcat(name, "/", hostname, NULL);
	Recording *recording = g_hash_table_lookup(index, key);

	if (!recording) {
		recording = g_new(Recording, 1);
		*recording = (Recording){
			g_steal_pointer(&name),   g_intern_string(hostname ?: ""),
			g_steal_pointer(&labels), .traces = g_ptr_array_new_with_free_func(g_free),
			.folder = folder,         .is_local = lies_in_own_folder(trace)
		};
		g_ptr_array_add(recordings, recording);
		g_hash_table_insert(index, g_steal_pointer(&key), recording);
	}
	if (recording->is_local || recording->folder != folder ||
	    piece_on_relay(trace) != RELAY_PIECE_SNAPSHOT || keep_latest_snapshot(recording, trace))
		g_ptr_array_add(recording->traces, g_strdup(trace));
}

bool recordings_find(const char *const *folders, GPtrArray *recordings)
{
	g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	bool has_all = true;

	for (unsigned i = 0; folders[i]; i++) {
		g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);

		folder_find_traces(folders[i], traces);
		has_all &= traces->len > 0;
		for_each_item(const char *, trace, traces) {
			bool is_foreign = false;

			/* Unreadable metadata is an error only once it has been chosen. */
			if (!metadata_check(trace, &is_foreign, NULL) || !is_foreign)
				add_trace(recordings, index, trace, i);
		}
	}
	return has_all && recordings->len;
}

struct search {
	Recording *recording;
	const char *executable;
	GHashTable *paths; /* The path of each module, by image and id. */
	uint64_t events;
	int64_t origin_ns;
	uint64_t first_named; /* When an event first named a process, or 0. */
	uint64_t started;     /* When the oldest such process started. */
	bool found;
};

/* A child may be named before its parent, so the command is that of the oldest process. */
static void note_process(struct search *search, const Event *event, const Process *process)
{
	uint64_t started = event_number(event, "started") ?: event->timestamp;

	if (!search->recording->command || started < search->started) {
		g_free(search->recording->command);
		search->recording->command = g_utf8_make_valid(process->command, -1);
		search->started = started;
	}
	search->first_named = search->first_named ?: event->timestamp;
	search->found |= !search->executable || process_runs(process, search->executable);
}

static bool on_event(void *data, const Event *event, GError **error)
{
	struct search *search = data;
	const char *name = g_quark_to_string(event->name);
	uint64_t key[] = { event_number(event, "image"), 0 };

	if (!search->events++) {
		search->origin_ns = event->origin_ns;
		search->recording->boot_id = event_boot_id(event);
	}
	if (g_str_equal(name, "weft:module")) {
		key[1] = event_number(event, "id");
		g_hash_table_insert(search->paths, g_memdup2(key, sizeof key),
				    g_strdup(event_string(event, "path")));
	} else if (g_str_equal(name, "weft:process")) {
		key[1] = event_number(event, "executable");
		note_process(search, event,
			     &(Process){ .command = (char *)event_string(event, "command"),
					 .executable = g_hash_table_lookup(search->paths, key) });
	} else if (g_str_equal(name, "lttng_ust_statedump:procname")) {
		note_process(search, event,
			     &(Process){ .command = (char *)event_string(event, "procname"),
					 .classic = true });
	}

	bool has_enough =
		search->events > EVENTS_BEFORE_COMMAND_MAX ||
		(search->first_named && event->timestamp > search->first_named + NAMING_NS);

	if (has_enough && (search->found || !search->executable))
		return fail(error, "the rest of the trace is not needed");
	return true;
}

bool recording_look_inside(Recording *recording, Piece bounds, const char *executable)
{
	g_autoptr(GHashTable) paths = g_hash_table_new_full(pair_hash, pair_equal, g_free, g_free);
	g_autoptr(GPtrArray) traces = g_ptr_array_new();
	struct search search = { recording, executable, .paths = paths };
	g_autoptr(GError) ignored = NULL;

	g_ptr_array_extend(traces, recording->traces, NULL, NULL);
	g_ptr_array_add(traces, NULL);

	const char *const *folders = (const char *const *)traces->pdata;
	TraceSpan span = trace_span(folders);

	trace_read(folders, &(TraceSink){ on_event, .data = &search }, &ignored);
	if (search.events && span.began <= span.ended) {
		recording->began_ns = (int64_t)(search.origin_ns + MAX(span.began, bounds.since));
		recording->ended_ns = (int64_t)(search.origin_ns + MIN(span.ended, bounds.until));
	}
	if (!recording->command)
		recording->command = g_strdup("");
	return search.found || !executable;
}
