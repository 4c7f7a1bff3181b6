#include "cli/input.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "weft/clock.h"

#define PROGRESS_DELAY_NS (500 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)

/* Some thirty years. */
#define TIME_MAX_NS 1e18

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

static bool parse_time(const char *option, const char *text, uint64_t *ns, GError **error)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "", 1e9 }, { "s", 1e9 },  { "ms", 1e6 },   { "us", 1e3 },  { "µs", 1e3 },
		      { "ns", 1 }, { "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 } };
	char *unit;

	if (!text)
		return true;

	double number = g_ascii_strtod(text, &unit);

	for (size_t i = 0; unit != text && i < G_N_ELEMENTS(units); i++) {
		double value = number * units[i].ns;

		if (g_ascii_strcasecmp(unit + (*unit == ' '), units[i].name) == 0 && value >= 0 &&
		    value < TIME_MAX_NS) {
			*ns = (uint64_t)value;
			return true;
		}
	}
	return fail_as(error, ERROR_USAGE, "%s takes a time such as 1.5s or 200ms, not '%s'",
		       option, text);
}

static bool read_selection(const Input *input, Selection *selection, GError **error)
{
	*selection = (Selection){ .pid = input->pid, .thread = input->thread };
	if (!parse_time("--from", input->from, &selection->from_ns, error) ||
	    !parse_time("--to", input->to, &selection->to_ns, error))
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

void input_clear(Input *input)
{
	g_strfreev(input->folders);
	g_free(input->thread);
	g_free(input->from);
	g_free(input->to);
}
