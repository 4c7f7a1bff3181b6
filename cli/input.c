#include "cli/input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/export/plain.h"
#include "cli/archive/layout.h"
#include "cli/archive/unpack.h"
#include "cli/quantity.h"
#include "weft/clock.h"

#define PROGRESS_DELAY_NS (500 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)

static uint64_t next_progress;
static bool progress_is_shown;

static void show_progress(uint64_t events)
{
	if (clock_monotonic_ns() < next_progress)
		return;
	next_progress = clock_monotonic_ns() + PROGRESS_INTERVAL_NS;
	progress_is_shown = true;
	fprintf(stderr, "\rweft: reading, %" PRIu64 " events so far", events);
}

static bool read_selection(const Input *input, Selection *selection, GError **error)
{
	*selection = (Selection){ .host = input->host,
				  .pid = input->pid,
				  .thread = input->thread,
				  .listener = input->listener };
	if (!quantity_parse_time("--from", input->from, &selection->from_ns, error) ||
	    !quantity_parse_time("--to", input->to, &selection->to_ns, error))
		return false;
	return !input->to || selection->to_ns > selection->from_ns ||
	       fail_as(error, ERROR_USAGE, "--to must be later than --from");
}

bool input_is_trace(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_DIR) || unpack_recognizes(path);
}

bool input_refuse_operands(char **operands, GError **error)
{
	if (!operands[0] || !input_is_trace(operands[0]))
		return command_refuse_operands(operands, error);

	g_autofree char *quoted = command_quote(operands[0]);

	return fail_as(error, ERROR_USAGE, "to read a trace, put -i before it: -i %s", quoted);
}

static bool add_trace(InputFolders *folders, const char *path, GError **error)
{
	const char *folder = unpack_recognizes(path) ? unpack(path, error) : path;

	if (!folder)
		return false;
	if (!layout_read(folder, folders->traces, folders->symbols))
		g_ptr_array_add(folders->traces, g_strdup(folder));
	return true;
}

static bool add_symbols(InputFolders *folders, const char *folder, GError **error)
{
	if (access(folder, R_OK) != 0)
		return fail(error, "--symbols: cannot read %s: %s", folder, g_strerror(errno));
	g_ptr_array_add(folders->symbols, g_strdup(folder));
	return true;
}

bool input_locate(const Input *input, InputFolders *folders, GError **error)
{
	char *default_folders[] = { DEFAULT_TRACE, NULL };

	folders->traces = g_ptr_array_new_with_free_func(g_free);
	folders->symbols = g_ptr_array_new_with_free_func(g_free);
	if (!input->folders && !g_file_test(DEFAULT_TRACE, G_FILE_TEST_EXISTS))
		return fail(error, "there is no " DEFAULT_TRACE
				   " here; make one with 'weft record -- PROGRAM', "
				   "or name a trace with -i");
	for (char **folder = input->symbols; folder && *folder; folder++) {
		if (!add_symbols(folders, *folder, error))
			return false;
	}
	for (char **path = input->folders ? input->folders : default_folders; *path; path++) {
		if (!add_trace(folders, *path, error))
			return false;
	}
	if (input->spares)
		g_ptr_array_add(folders->symbols, g_strdup(input->spares));
	g_ptr_array_add(folders->traces, NULL);
	g_ptr_array_add(folders->symbols, NULL);
	return true;
}

void input_folders_clear(InputFolders *folders)
{
	g_clear_pointer(&folders->traces, g_ptr_array_unref);
	g_clear_pointer(&folders->symbols, g_ptr_array_unref);
}

Profile *input_load(const Input *input, GError **error)
{
	g_auto(InputFolders) folders = { 0 };
	Selection selection;

	if (!read_selection(input, &selection, error) || !input_locate(input, &folders, error))
		return NULL;
	selection.symbol_folders = (const char *const *)folders.symbols->pdata;
	next_progress = clock_monotonic_ns() + PROGRESS_DELAY_NS;

	Profile *profile = profile_load((const char *const *)folders.traces->pdata, &selection,
					isatty(STDERR_FILENO) ? show_progress : NULL, error);

	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	return profile;
}

void input_say_losses(const Profile *profile)
{
	for (unsigned i = 0; i < profile->notes->len; i++) {
		const Note *note = profile->notes->pdata[i];
		g_autofree char *message = plain_text(note->message);

		if (note_is_gap(note))
			command_say("%s", message);
	}
}

static bool has_findings(const Profile *profile)
{
	for (Metric metric = 0; metric < METRICS; metric++) {
		if (metric_total(profile, metric))
			return true;
	}
	return profile->waits->len || profile->locks->len;
}

void input_say_if_empty(const Profile *profile)
{
	const Selection *selection = &profile->selection;

	/* So that the message comes last, where it is seen. */
	fflush(stdout);
	if (selection->from_ns && selection->from_ns >= profile_duration_ns(profile))
		command_say("the trace ends before --from");
	else if (selection->thread && !has_findings(profile))
		command_say(
			"nothing that was recorded matches --thread=%s; check the id or the name",
			selection->thread);
}

bool input_has_metric(const Profile *profile, Metric metric, GError **error)
{
	const MetricInfo *info = metric_info(metric);

	return profile->coverage[metric] != COVERAGE_NONE ||
	       fail(error, "the trace has no %s; %s", info->name, info->how_to_record);
}

void input_clear(Input *input)
{
	g_strfreev(input->folders);
	g_strfreev(input->symbols);
	g_free(input->host);
	g_free(input->thread);
	g_free(input->from);
	g_free(input->to);
}
