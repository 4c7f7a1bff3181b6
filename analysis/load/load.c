#include "analysis/load/load.h"

#include "analysis/load/classic-reader.h"
#include "analysis/load/recordings.h"
#include "analysis/load/weft-reader.h"
#include "analysis/profile/hosts.h"
#include "analysis/profile/scope.h"
#include "analysis/profile/subject.h"
#include "analysis/subjects/spans/span-reader.h"
#include "analysis/subjects/subjects.h"
#include "analysis/trace/folder.h"
#include "analysis/trace/marker.h"
#include "analysis/trace/piece.h"
#include "analysis/trace/span.h"
#include "analysis/trace/trace.h"
#include "analysis/writer/plain-text.h"

#define PROGRESS_EVENTS 4096

struct loading {
	Profile *profile;
	GHashTable *hosts; /* Maps the class of an event, which gives its boot id, to its Host. */
	/* A reader is NULL if this pass over the trace is not for it. */
	WeftReader *weft;
	ClassicReader *classic;
	SpanReader *spans;
	Gaps gaps;
	Piece bounds;
	uint64_t events;
	LoadProgress *progress;
	TraceSpan span; /* It is set only if there is @progress. */
};

static const char *name_host(struct loading *loading, const Event *event)
{
	const void *key = event_class_key(event);
	const Host *host = g_hash_table_lookup(loading->hosts, key);

	if (!host) {
		host = hosts_identify(loading->profile, event);
		g_hash_table_insert(loading->hosts, (void *)key, (void *)host);
	}
	return host->name;
}

static bool on_event(void *data, const Event *event, GError **error)
{
	struct loading *loading = data;

	if (++loading->events % PROGRESS_EVENTS == 0 && loading->progress)
		loading->progress(trace_span_percent(loading->span, event->timestamp));
	if (event->timestamp < loading->bounds.since || event->timestamp > loading->bounds.until)
		return true;

	const char *wanted = loading->profile->selection.host;
	Event placed = *event;

	placed.host = name_host(loading, event);
	if (wanted && !g_str_equal(wanted, placed.host))
		return true;
	if (loading->spans && !span_reader_add(loading->spans, &placed, error))
		return false;
	if (!loading->weft)
		return true;
	classic_reader_add(loading->classic, &placed);
	return weft_reader_add(loading->weft, &placed, error);
}

static void on_discarded(void *data, uint64_t count)
{
	struct loading *loading = data;

	loading->gaps.discarded += count;
	loading->gaps.discarded_uncounted |= count == 0;
	classic_reader_skip(loading->classic);
}

static void on_dropped(void *data, const TraceDrop *drop)
{
	const struct loading *loading = data;

	if (loading->spans)
		span_reader_drop(loading->spans, drop);
}

static void on_damaged(void *data, const char *reason)
{
	Gaps *gaps = &((struct loading *)data)->gaps;

	if (!gaps->damage)
		gaps->damage = g_strdup(reason);
}

static int compare_processes(const void *first, const void *second)
{
	const Process *a = *(const Process *const *)first;
	const Process *b = *(const Process *const *)second;

	return (a->began_ns > b->began_ns) - (a->began_ns < b->began_ns);
}

/* Notes each recording that says that it failed. Returns the command of one, or NULL. */
static char *note_failures(Profile *profile, const char *const *folders)
{
	char *command = NULL;

	for (; *folders; folders++) {
		g_autofree char *trouble = marker_read_trouble(*folders, &command);

		if (trouble)
			profile_note(profile, "recording-failed", true,
				     "the recording is incomplete: %s", trouble);
	}
	return command;
}

/* If a recording failed before anything reached the disk, the report says so. That is no error. */
static void note_nothing_written(Profile *profile, const char *command)
{
	Process *process = g_new(Process, 1);

	*process = (Process){ .host = "", .command = g_strdup(command) };
	g_ptr_array_add(profile->processes, process);
	profile_note(profile, "nothing-written", true,
		     "no event that can be read reached the disk");
}

static bool check_not_empty(const Profile *profile, const char *folder, GError **error)
{
	if (profile->processes->len)
		return true;
	if (profile->notes->len)
		return fail(error, "%s has no events that weft can read: %s", folder,
			    ((const Note *)profile->notes->pdata[0])->message);
	return fail(
		error,
		"%s has neither weft:* nor classic events: either the recording was cut short, or "
		"the session did not enable them or filtered them out, or the program ran without the "
		"wrappers",
		folder);
}

static bool fail_without_process(const Profile *profile, GError **error)
{
	const Selection *selection = &profile->selection;
	Examples names = { 0 };

	if (selection->pid)
		return fail(error, "the trace has no process %d%s; 'weft report --json' lists them",
			    selection->pid, selection->executable ? " with that executable" : "");
	for_each_item(const Process *, process, profile->other_processes) {
		g_autofree char *name = process_executable_name(process);

		if (*name)
			examples_add(&names, plain_text(name));
	}

	g_autofree char *list = examples_take(&names);

	return fail(error, "the trace has no executable '%s'%s%s", selection->executable,
		    list ? "; it has: " : "", list ?: "");
}

/* Moves the other processes aside. They are not freed, as a shared lock's row may refer to one. */
static bool select_processes(Profile *profile, GError **error)
{
	for (unsigned i = profile->processes->len; i-- > 0;) {
		if (!selection_has_process(&profile->selection, profile->processes->pdata[i]))
			g_ptr_array_add(profile->other_processes,
					g_ptr_array_steal_index(profile->processes, i));
	}
	return profile->processes->len || fail_without_process(profile, error);
}

/* A flight recorder's snapshots overlap and leave gaps, so only the latest one is read. */
static bool choose_snapshots(Profile *profile, GStrv folders, GError **error)
{
	for (char **folder = folders; *folder; folder++) {
		g_autofree char *parent = g_build_filename(*folder, PIECE_SNAPSHOTS, NULL);
		g_autofree char *marker = g_build_filename(*folder, MARKER_NAME, NULL);
		g_autoptr(GPtrArray) snapshots = piece_list(*folder, PIECE_SNAPSHOTS);

		if (!g_file_test(marker, G_FILE_TEST_EXISTS) ||
		    !g_file_test(parent, G_FILE_TEST_IS_DIR))
			continue;
		if (!snapshots->len)
			return fail(
				error,
				"the flight recorder has written no snapshot to %s; while it runs, 'weft snapshot' asks for one",
				*folder);
		g_free(*folder);
		*folder = g_ptr_array_steal_index(snapshots, snapshots->len - 1);
		profile_note(profile, "snapshot", false, "this is the snapshot %s%s", *folder,
			     snapshots->len ? ", the latest; name another with -i" : "");
	}
	return true;
}

static void find_bounds(struct loading *loading, const char *const *folders)
{
	Piece all = { .since = UINT64_MAX };

	loading->bounds = PIECE_WHOLE;
	for (Piece piece; *folders; folders++) {
		if (!piece_read(*folders, &piece))
			return;
		all = (Piece){ .since = MIN(all.since, piece.since),
			       .until = MAX(all.until, piece.until),
			       .renewed = MAX(all.renewed, piece.renewed) };
	}
	loading->bounds = all;
	loading->gaps.is_piece = loading->gaps.starts_at_epoch = true;
	loading->gaps.renewed = all.renewed;
}

/* The decoder leaves out what lies before the start of these pieces, as each has its own. */
static void find_relay_pieces(Profile *profile, Gaps *gaps)
{
	unsigned snapshots = 0;

	for_each_item(const Recording *, recording, profile->recordings) {
		if (recording->snapshot)
			profile_note(profile, "snapshot", false, "this is the snapshot %s",
				     recording->snapshot);
		snapshots += recording->snapshot != NULL;
		for_each_item(const char *, trace, recording->traces)
			gaps->starts_at_epoch |= piece_on_relay(trace) != RELAY_PIECE_NONE;
	}
	gaps->is_piece |= snapshots && snapshots == profile->recordings->len;
}

static void apply_selection(Profile *profile, const Selection *selection)
{
	profile->selection = *selection;
	if (selection->symbols) {
		symbols_free(profile->symbols);
		profile->symbols = selection->symbols;
	}
	for (const char *const *folder = selection->symbol_folders; folder && *folder; folder++)
		symbols_add_folder(profile->symbols, *folder);
	/* The caller's list need not outlast profile_load(). */
	profile->selection.symbol_folders = NULL;
}

/* Starts the span reader, and gives it a pass of its own if it needs one. */
static bool begin_spans(struct loading *loading, const char *const *traces, GError **error)
{
	loading->spans = span_reader_new(loading->profile, error);
	if (!loading->spans || !span_reader_goes_first(loading->profile, traces))
		return loading->spans != NULL;

	bool read = trace_read(
		traces, &(TraceSink){ on_event, .data = loading, .dropped = on_dropped }, error);

	g_clear_pointer(&loading->spans, span_reader_finish);
	/* The next pass has classes of its own, which may get the same keys. */
	g_hash_table_remove_all(loading->hosts);
	return read;
}

Profile *profile_load(const char *const *named, const Selection *selection, LoadProgress *progress,
		      GError **error)
{
	g_autoptr(Profile) profile = profile_new(all_subjects);
	g_auto(GStrv) chosen = g_strdupv((char **)named);
	const char *const *folders = (const char *const *)chosen;

	if (!choose_snapshots(profile, chosen, error))
		return NULL;

	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	struct loading loading = { .profile = profile, .hosts = hosts, .progress = progress };
	TraceSink sink = { on_event, on_discarded, on_damaged, &loading, on_dropped };

	apply_selection(profile, selection);
	find_bounds(&loading, folders);

	g_auto(GStrv) traces = recordings_choose(profile, folders, loading.bounds, error);

	if (!traces)
		return NULL;
	find_relay_pieces(profile, &loading.gaps);
	if (progress)
		loading.span = trace_span((const char *const *)traces);
	if (!begin_spans(&loading, (const char *const *)traces, error))
		return NULL;
	loading.classic = classic_reader_new(profile);
	loading.weft = weft_reader_new(profile, &loading.gaps);

	g_autofree char *failed_command = note_failures(profile, folders);
	bool read = trace_read((const char *const *)traces, &sink, error);

	if (progress)
		progress(LOAD_ALL_READ);
	g_clear_pointer(&loading.spans, span_reader_finish);
	weft_reader_finish(loading.weft);
	classic_reader_finish(loading.classic, loading.gaps.discarded ||
						       loading.gaps.discarded_uncounted ||
						       loading.gaps.damage);
	g_ptr_array_sort(profile->processes, compare_processes);
	read = read && scopes_look_up(profile, error);
	subjects_call(profile, finish, profile);
	loading.gaps.recording_failed = failed_command != NULL;
	gaps_describe(&loading.gaps, profile);
	if (failed_command && !folders[1] && !profile->processes->len) {
		note_nothing_written(profile, failed_command);
		g_clear_error(error);
		read = true;
	}
	if (!read || !hosts_check_selection(profile, error) ||
	    !check_not_empty(profile, folders[0], error) || !select_processes(profile, error))
		return NULL;
	hosts_finish(profile);
	for (char **trace = traces; *trace; trace++)
		profile->trace_bytes += folder_size(*trace);
	return g_steal_pointer(&profile);
}
