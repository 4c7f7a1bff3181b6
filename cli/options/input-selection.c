/* Turns the options that choose a part of a trace into a selection, and back into words. */
#include "analysis/export/export.h"
#include "analysis/profile/wall-clock.h"
#include "analysis/subjects/spans/span-rule.h"
#include "analysis/trace/session-name.h"
#include "cli/options/console.h"
#include "cli/options/input.h"
#include "cli/options/progress.h"
#include "cli/options/quantity.h"

static bool has_empty_name(char **functions)
{
	return functions && g_strv_contains((const char *const *)functions, "");
}

bool input_check_functions(const Input *input, GError **error)
{
	for (char **text = input->spans; text && *text; text++) {
		g_autoptr(SpanRule) rule = span_rule_parse(*text, error);

		if (!rule)
			return false;
	}
	if (input->under && (!*input->under[0] || input->under[1]))
		return fail_usage(error, "--under takes one function; run weft once for each");
	return !(has_empty_name(input->idle) || has_empty_name(input->not_idle)) ||
	       fail_usage(error, "--idle and --not-idle take the name of a function");
}

Selection input_select_functions(const Input *input)
{
	return (Selection){ .under = input_under(input),
			    .spans = (const char *const *)input->spans,
			    .libraries = (const char *const *)input->libraries,
			    .idle = (const char *const *)input->idle,
			    .not_idle = (const char *const *)input->not_idle };
}

static bool is_wall_time(const char *text)
{
	g_auto(WallTime) time = { 0 };

	return text && wall_time_parse(text, &time);
}

bool input_wants_wall_clock(const Input *input)
{
	return input->wall_clock || is_wall_time(input->from) || is_wall_time(input->to);
}

/* Sets *@ns for a time into the trace, or *@wall_time for a wall-clock time. */
static bool parse_bound(const char *option, const char *text, uint64_t *ns, const char **wall_time,
			GError **error)
{
	if (quantity_parse_time(option, text, ns, NULL))
		return true;
	*wall_time = text;
	return is_wall_time(text) ||
	       fail_usage(error,
			  "%s takes a time such as 1.5s or 200ms, not '%s'; a wall-clock time is "
			  "like 14:03:07 or '2026-01-31 14:03:07 +0100'",
			  option, text);
}

static bool parse_window(const Input *input, Selection *selection, GError **error)
{
	bool is_length = input->to && input->to[0] == '+';

	if (!parse_bound("--from", input->from, &selection->from_ns, &selection->from_time,
			 error) ||
	    !parse_bound("--to", input->to, &selection->to_ns, &selection->to_time, error))
		return false;
	if (input->from && input->to && !is_length && !selection->from_time != !selection->to_time)
		return fail_usage(error,
				  "--from and --to must both be wall-clock times, or neither; "
				  "--to=+30s ends 30 s after a wall-clock time");
	return !input->to || selection->to_time || selection->to_ns > selection->from_ns ||
	       fail_usage(error, "--to must be later than --from");
}

static void list_recordings(const GPtrArray *recordings, FILE *stream)
{
	TextOptions style = console_style();

	progress_stop();
	style.colour &= stream == stdout;
	text_print_recordings(&(TextWriter){ stream, &style }, recordings);
	fflush(stream);
}

static void list_on_stdout(const GPtrArray *recordings)
{
	list_recordings(recordings, stdout);
}

static void list_on_stderr(const GPtrArray *recordings)
{
	list_recordings(recordings, stderr);
}

bool input_select(const Input *input, Selection *selection, GError **error)
{
	*selection = input_select_functions(input);
	selection->recording = input->recording;
	selection->labels = (const char *const *)input->labels;
	selection->list_recordings = input->lists_on_stdout ? list_on_stdout : list_on_stderr;
	selection->host = input->host;
	selection->pid = input->pid;
	selection->executable = input->executable;
	selection->thread = input->thread;
	selection->listener = input->listener;
	if (input->executable && !*input->executable)
		return fail_usage(error, "--executable takes the name of a file");
	return input_check_functions(input, error) && labels_check(selection->labels, error) &&
	       parse_window(input, selection, error);
}

static void add_option(GStrvBuilder *words, const char *name, const char *value)
{
	g_autofree char *word = value ? g_strconcat(name, "=", value, NULL) : NULL;

	if (word)
		g_strv_builder_add(words, word);
}

static void add_options(GStrvBuilder *words, const char *name, char **values)
{
	for (; values && *values; values++)
		add_option(words, name, *values);
}

GStrv input_list_words(const Input *input)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *pid = input->pid ? g_strdup_printf("%d", input->pid) : NULL;

	for (char **folder = input->folders; folder && *folder; folder++) {
		g_strv_builder_add(words, "-i");
		g_strv_builder_add(words, *folder);
	}
	add_options(words, "--symbols", input->symbols);
	add_option(words, "--recording", input->recording);
	add_options(words, "--label", input->labels);
	add_option(words, "--executable", input->executable);
	add_option(words, "--host", input->host);
	add_option(words, "--pid", pid);
	add_option(words, "--thread", input->thread);
	add_options(words, "--span", input->spans);
	add_options(words, "--under", input->under);
	add_option(words, "--from", input->from);
	add_option(words, "--to", input->to);
	add_options(words, "--idle", input->idle);
	add_options(words, "--not-idle", input->not_idle);
	return g_strv_builder_end(words);
}
