#include "cli/input.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/export/plain.h"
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
	*selection = (Selection){ .pid = input->pid,
				  .thread = input->thread,
				  .listener = input->listener };
	if (!quantity_parse_time("--from", input->from, &selection->from_ns, error) ||
	    !quantity_parse_time("--to", input->to, &selection->to_ns, error))
		return false;
	return !input->to || selection->to_ns > selection->from_ns ||
	       fail_as(error, ERROR_USAGE, "--to must be later than --from");
}

Profile *input_load(const Input *input, GError **error)
{
	const char *const default_folders[] = { DEFAULT_TRACE, NULL };
	Selection selection;

	if (!read_selection(input, &selection, error))
		return NULL;
	if (!input->folders && !g_file_test(DEFAULT_TRACE, G_FILE_TEST_EXISTS)) {
		g_set_error(error, WEFT_ERROR, ERROR_FAILED,
			    "there is no " DEFAULT_TRACE
			    " here; make one with 'weft record -- PROGRAM', "
			    "or name a trace with -i");
		return NULL;
	}
	next_progress = clock_monotonic_ns() + PROGRESS_DELAY_NS;

	Profile *profile =
		profile_load(input->folders ? (const char *const *)input->folders : default_folders,
			     &selection, isatty(STDERR_FILENO) ? show_progress : NULL, error);

	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	return profile;
}

void input_say_losses(const Profile *profile)
{
	for (unsigned i = 0; i < profile->notes->len; i++) {
		const Note *note = profile->notes->pdata[i];
		g_autofree char *message = plain_text(note->message);

		if (note->is_loss)
			command_say("%s", message);
	}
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
	g_free(input->thread);
	g_free(input->from);
	g_free(input->to);
}
