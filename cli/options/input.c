#include "cli/options/input.h"

#include <stdio.h>
#include <string.h>

#include "analysis/profile/scope.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/trace/marker.h"
#include "analysis/trace/piece.h"
#include "analysis/writer/plain-text.h"
#include "cli/archive/layout.h"
#include "cli/archive/unpack.h"
#include "cli/options/console.h"
#include "cli/options/input-path.h"
#include "cli/options/progress.h"
#include "os/notice.h"
#include "privileges/drop-root.h"

static bool check_functions_found(const Input *input, const Profile *profile, GError **error)
{
	const char *no_event =
		input->allows_unknown_function ? NULL : spans_profile(profile)->missing;
	g_autofree char *missing =
		no_event ? g_strdup(no_event)
			 : scopes_describe_missing(profile, !input->allows_unknown_function);
	g_autofree char *plain = missing ? plain_text(missing) : NULL;

	return !plain || fail(error, "%s", plain);
}

bool input_is_trace(const char *path)
{
	const InputPath *opened = input_path_find(path);

	if (opened)
		return opened->is_trace;
	return g_file_test(path, G_FILE_TEST_IS_DIR) || unpack_is_archive(path);
}

bool input_reject_operands(char **operands, GError **error)
{
	if (!operands[0] || !input_is_trace(operands[0]))
		return options_reject_operands(operands, error);

	g_autofree char *quoted = console_quote(operands[0]);

	return fail_usage(error, "to read a trace, put -i before it: -i %s", quoted);
}

const char *const *input_trace_names(const Input *input)
{
	static const char *const default_names[] = { DEFAULT_TRACE, NULL };

	return input->folders ? (const char *const *)input->folders : default_names;
}

bool input_open(const Input *input, char **other_traces, const char *output, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	if (!input->folders && !input_path_find(DEFAULT_TRACE) &&
	    !g_file_test(DEFAULT_TRACE, G_FILE_TEST_EXISTS))
		return fail(error, "there is no " DEFAULT_TRACE
				   " here; make one with 'weft record -- PROGRAM', "
				   "or name a trace with -i");
	for (const char *const *name = input_trace_names(input); *name; name++)
		g_ptr_array_add(names, (char *)*name);
	for (; other_traces && *other_traces; other_traces++)
		g_ptr_array_add(names, *other_traces);
	g_ptr_array_add(names, NULL);
	return input_path_open_all((const char *const *)names->pdata,
				   (const char *const *)input->symbols, output, error);
}

/* Returns their names, or NULL if there are none. The user cannot list an archive with ls. */
static char *list_snapshots(const InputPath *archive)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) symbols = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) list = g_string_new(NULL);

	layout_read(archive->path, traces, symbols);
	for (unsigned i = 0; i < traces->len; i++) {
		g_autoptr(GPtrArray) snapshots = piece_list(traces->pdata[i], PIECE_SNAPSHOTS);

		for (unsigned j = 0; j < snapshots->len; j++)
			g_string_append_printf(list, "%s%s", list->len ? ", " : "",
					       strrchr(snapshots->pdata[j], '/') + 1);
	}
	return list->len ? g_strdup(list->str) : NULL;
}

/* Adds the subfolder that the user named from each of the archive's @traces that has it. */
static bool add_subfolders(InputFolders *folders, const InputPath *archive, const GPtrArray *traces,
			   GError **error)
{
	unsigned before = folders->traces->len;

	for (unsigned i = 0; i < traces->len; i++) {
		g_autofree char *subfolder =
			g_build_filename(traces->pdata[i], archive->subfolder, NULL);

		if (g_file_test(subfolder, G_FILE_TEST_IS_DIR))
			g_ptr_array_add(folders->traces, g_steal_pointer(&subfolder));
	}
	if (folders->traces->len > before)
		return true;

	g_autofree char *list = list_snapshots(archive);
	g_autofree char *plain = list ? plain_text(list) : NULL;

	return fail(error, "%s has no %s%s%s", archive->name, archive->subfolder,
		    plain ? "; in " PIECE_SNAPSHOTS "/ it has " : "", plain ? plain : "");
}

static bool add_trace(InputFolders *folders, const InputPath *opened, GError **error)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);

	if (layout_read(opened->path, traces, folders->symbols))
		return add_subfolders(folders, opened, traces, error);
	g_ptr_array_add(folders->traces, g_strdup(opened->path));
	return true;
}

bool input_locate(const Input *input, InputFolders *folders, GError **error)
{
	folders->traces = g_ptr_array_new_with_free_func(g_free);
	folders->symbols = g_ptr_array_new_with_free_func(g_free);
	if (!input_open(input, NULL, NULL, error))
		return false;

	const GPtrArray *symbols = input_path_symbol_folders();

	for (unsigned i = 0; i < symbols->len; i++)
		g_ptr_array_add(folders->symbols, g_strdup(symbols->pdata[i]));
	for (const char *const *name = input_trace_names(input); *name; name++) {
		if (!add_trace(folders, input_path_find(*name), error))
			return false;
	}
	g_ptr_array_add(folders->traces, NULL);
	g_ptr_array_add(folders->symbols, NULL);
	return true;
}

void input_folders_clear(InputFolders *folders)
{
	g_clear_pointer(&folders->traces, g_ptr_array_unref);
	g_clear_pointer(&folders->symbols, g_ptr_array_unref);
}

/* Whether the note is about files that end too soon. */
static bool is_early_end_note(const Note *note)
{
	static const char *const codes[] = { "cut-short", "no-end", "trace-damaged", NULL };

	return g_strv_contains(codes, note->code) || strstr(note->message, MARKER_UNFINISHED);
}

/*
 * Adds a first note that the trace is still being written. It replaces the notes about an early
 * end, unless there are several traces, because those notes may then be about another one.
 */
static void add_writer_note(Profile *profile, const ActiveWriter *writer, bool is_only_trace)
{
	bool ends_early = false;

	for (unsigned i = profile->notes->len; i-- > 0;) {
		if (!is_early_end_note(profile->notes->pdata[i]))
			continue;
		ends_early = true;
		if (is_only_trace && writer->is_certain)
			g_ptr_array_remove_index(profile->notes, i);
	}
	if (!writer->is_certain && !ends_early)
		return;

	g_autofree char *advice = g_utf8_make_valid(writer->advice, -1);

	profile_note(profile, "still-writing", true, "%s", advice);
	g_ptr_array_insert(profile->notes, 0,
			   g_ptr_array_steal_index(profile->notes, profile->notes->len - 1));
}

/* If @message is about an archive with several snapshots, returns a clause that lists them. */
static char *describe_snapshots(const Input *input, const char *message)
{
	for (const char *const *name = input_trace_names(input); *name; name++) {
		const InputPath *opened = input_path_find(*name);
		g_autofree char *list = list_snapshots(opened);

		if (list && strchr(list, ',') && strstr(message, opened->path))
			return g_strconcat("the archive has ", list, NULL);
	}
	return NULL;
}

/* Adds what the analysis cannot know: the names that the user gave, and which user is reading. */
static void complete_notes(const Input *input, Profile *profile)
{
	for_each_item(Note *, note, profile->notes) {
		g_autofree char *original = note->message;
		g_autofree char *restored = input_path_restore_names(original);
		g_autofree char *addition = NULL;

		if (g_str_equal(note->code, "snapshot"))
			addition = describe_snapshots(input, original);
		else if (g_str_equal(note->code, "binary-missing"))
			addition = drop_root_explain();

		g_autofree char *joined = g_strjoin("; ", restored, addition, NULL);

		note->message = g_utf8_make_valid(joined, -1);
	}
}

/* If loading failed (@profile is NULL), an active writer is the better explanation. */
static void report_active_writers(const Input *input, Profile *profile, GError **error)
{
	const char *const *names = input_trace_names(input);

	for (const char *const *name = names; *name; name++) {
		const ActiveWriter *writer = &input_path_find(*name)->writer;

		if (writer->advice && profile) {
			add_writer_note(profile, writer, !names[1]);
		} else if (writer->advice && !names[1]) {
			g_clear_error(error);
			g_set_error(error, WEFT_ERROR, ERROR_FAILED, "%s", writer->advice);
		}
	}
}

static Profile *load(const Input *input, Selection selection, GError **error)
{
	g_auto(InputFolders) folders = { 0 };

	if (!input_locate(input, &folders, error))
		return NULL;
	if (!selection.whole)
		selection.symbol_folders = (const char *const *)folders.symbols->pdata;

	Profile *profile = profile_load((const char *const *)folders.traces->pdata, &selection,
					progress_start(), error);

	progress_stop();
	if (profile)
		complete_notes(input, profile);
	report_active_writers(input, profile, error);
	if (profile && !check_functions_found(input, profile, error))
		g_clear_pointer(&profile, profile_free);
	return profile;
}

Profile *input_load(const Input *input, GError **error)
{
	Selection selection;

	return input_select(input, &selection, error) ? load(input, selection, error) : NULL;
}

Profile *input_load_again(const Input *input, const Profile *whole, Selection selection,
			  GError **error)
{
	selection.whole = whole;
	selection.symbols = whole->symbols;
	return load(input, selection, error);
}

GStrv input_list_executables(const Profile *profile)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GStrvBuilder) list = g_strv_builder_new();

	for_each_item(const Process *, process, profile->processes)
		g_hash_table_add(names, process_executable_name(process));

	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);

	for (const GList *name = sorted; name; name = name->next)
		g_strv_builder_add(list, name->data);
	return g_strv_builder_end(list);
}

Profile *input_load_executable(const Input *input, const Profile *whole, const char *name,
			       GError **error)
{
	Selection selection = whole->selection;

	selection.executable = name;
	return input_load_again(input, whole, selection, error);
}

void input_warn_of_losses(const Profile *profile)
{
	for_each_item(const Note *, note, profile->notes) {
		if (note_is_gap(note))
			console_warn_untrusted(note->message);
	}
}

void input_warn_of_omissions(const Profile *profile, const Metric *metric)
{
	for_each_item(const Note *, note, profile->notes) {
		if ((metric->untimed && g_str_equal(note->code, COUNTED_ONLY_NOTE)) ||
		    (metric->stacks == STACKS_INSTRUMENTED &&
		     g_str_equal(note->code, "call-filter")))
			console_warn_untrusted(note->message);
	}
}

void input_warn_of_active_writers(const Input *input)
{
	for (const char *const *name = input_trace_names(input); *name; name++) {
		const ActiveWriter *writer = &input_path_find(*name)->writer;

		if (writer->is_certain)
			notice_print("%s", writer->advice);
	}
}

static bool has_findings(const Profile *profile)
{
	for_each_metric(metric, subjects_metrics()) {
		if (metric_total(profile, metric))
			return true;
	}
	return lock_profile(profile)->waits->len || lock_profile(profile)->locks->len;
}

static bool ends_before_window(const Profile *profile)
{
	return profile->selection.from_ns &&
	       profile->selection.from_ns >= profile_duration_ns(profile);
}

bool input_is_empty(const Profile *profile)
{
	return ends_before_window(profile) || (profile->selection.thread && !has_findings(profile));
}

void input_warn_if_empty(const Profile *profile)
{
	/* Flush the report first, so that the warning comes last and is seen. */
	fflush(stdout);
	if (ends_before_window(profile))
		notice_print("the trace ends before --from");
	else if (input_is_empty(profile))
		notice_print(
			"nothing that was recorded matches --thread=%s; check the id or the name",
			profile->selection.thread);
}

const Metric *input_choose_metric(const char *option, const char *name, bool to_compare,
				  GError **error)
{
	int index = options_choose(
		option, name,
		to_compare ? subjects_compared_metric_names() : subjects_metric_names(), error);

	/* The shorter list is the start of the longer one. */
	return index < 0 ? NULL : subjects_compared_metrics()[index];
}

bool input_has_metric(const Profile *profile, const Metric *metric, GError **error)
{
	const char *gap = profile->under ? metric_accuracy(profile, metric).why_too_low : NULL;

	if (gap)
		console_warn_untrusted(gap);
	return metric_coverage(profile, metric) != COVERAGE_NONE ||
	       fail(error, "the trace has no %s; %s", metric->name, metric->how_to_record);
}

void input_clear(Input *input)
{
	g_strfreev(input->folders);
	g_strfreev(input->symbols);
	g_strfreev(input->under);
	g_strfreev(input->spans);
	g_strfreev(input->libraries);
	g_strfreev(input->idle);
	g_strfreev(input->not_idle);
	g_strfreev(input->labels);
	g_free(input->recording);
	g_free(input->host);
	g_free(input->executable);
	g_free(input->thread);
	g_free(input->from);
	g_free(input->to);
}
