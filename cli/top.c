/*
 * weft top: shows a live view of a program that it starts, of a recording in progress, or of
 * running processes. The view runs as three processes: see loop.h, watcher.h and
 * reader.h in cli/top.
 */
#include "cli/commands.h"
#include "cli/options/input.h"
#include "cli/options/quantity.h"
#include "cli/record/arguments.h"
#include "cli/record/attachment.h"
#include "cli/record/destination.h"
#include "cli/record/settings.h"
#include "cli/top/loop.h"
#include "os/notice.h"
#include "os/temp-folder.h"
#include "session/daemon.h"
#include "weft/clock.h"

#define INTERVAL_NS_MIN (100 * NS_PER_MS)
#define SPAN_NS_DEFAULT (3 * NS_PER_S)

/*
 * Each refresh closes one of the session's 32 sub-buffers. They must hold the window, and also the
 * time from the epoch before it.
 */
#define INTERVALS_PER_SPAN_MAX 15

static struct {
	char *folder, *interval, *span;
	char **pids;
	int iterations;
	gboolean no_cpu;
	Input functions;

	/* The rest comes from the flags that are forwarded to `weft record`. */
	GStrvBuilder *record_argv;
	char *output;
	char *only_for_program; /* A flag that was given and that needs a program to run. */
	bool has_settings;
} given;

static const GOptionEntry options[] = {
	{ "input", 'i', 0, G_OPTION_ARG_FILENAME, &given.folder,
	  "Watch the recording that is writing to this folder (" DEFAULT_TRACE ")", "DIR" },
	{ "pid", 'p', 0, G_OPTION_ARG_STRING_ARRAY, &given.pids, "Watch running processes",
	  "PID,..." },
	{ "interval", 'd', 0, G_OPTION_ARG_FILENAME, &given.interval, "Refresh this often (1s)",
	  "TIME" },
	{ "window", 0, 0, G_OPTION_ARG_FILENAME, &given.span,
	  "Show the figures of this much of the past (3s)", "TIME" },
	{ "iterations", 'n', 0, G_OPTION_ARG_INT, &given.iterations,
	  "Quit after this many refreshes", "N" },
	{ "no-cpu", 0, 0, G_OPTION_ARG_NONE, &given.no_cpu,
	  "Take no CPU samples of the program; it gets --cpu otherwise", NULL },
	INPUT_UNDER_OPTION(&given.functions),
	INPUT_IDLE_OPTIONS(&given.functions),
	G_OPTION_ENTRY_NULL,
};

/* Adds the flag to the command line of `weft record`. A setting is also parsed here, for -p. */
static gboolean forward_flag(const char *flag, const char *value, void *data, GError **error)
{
	const GOptionEntry *setting = options_find(settings_options, flag);
	const char *name = (setting ? setting : options_find(destination_options, flag))->long_name;
	bool takes_value = !setting || !(setting->flags & G_OPTION_FLAG_NO_ARG);
	g_autofree char *word = g_strconcat("--", name, takes_value ? "=" : NULL, value, NULL);

	g_strv_builder_add(given.record_argv, word);
	if (g_str_equal(name, "output"))
		given.output = g_strdup(value);
	if (!setting)
		given.only_for_program = g_strdup(flag);
	given.has_settings |= setting != NULL;
	return !setting || setting->arg != G_OPTION_ARG_CALLBACK ||
	       ((GOptionArgFunc)setting->arg_data)(flag, value, data, error);
}

/* An option that may be repeated is parsed as usual, and its values are forwarded afterwards. */
static void forward_lists(const GOptionEntry *entries)
{
	for (; entries->long_name; entries++) {
		g_autofree char *flag = g_strconcat("--", entries->long_name, NULL);
		char **values = entries->arg == G_OPTION_ARG_FILENAME_ARRAY
					? *(char ***)entries->arg_data
					: NULL;

		for (; values && *values; values++)
			forward_flag(flag, *values, NULL, NULL);
	}
}

/* Leaves out --url and --session, because the view reaches a recording through its folder. */
static GOptionEntry *copy_for_forwarding(const GOptionEntry *entries)
{
	GArray *copies = g_array_new(true, true, sizeof *entries);

	for (; entries->long_name; entries++) {
		GOptionEntry copy = *entries;

		if (copy.arg != G_OPTION_ARG_FILENAME_ARRAY) {
			copy.flags |= G_OPTION_FLAG_FILENAME;
			copy.arg = G_OPTION_ARG_CALLBACK;
			copy.arg_data = forward_flag;
		}
		if (!g_str_equal(copy.long_name, "url") && !g_str_equal(copy.long_name, "session"))
			g_array_append_val(copies, copy);
	}
	return (GOptionEntry *)g_array_free(copies, false);
}

/* Returns the program and its arguments. */
static GStrv parse(char **argv, GError **error)
{
	g_autofree GOptionEntry *settings = copy_for_forwarding(settings_options);
	g_autofree GOptionEntry *destinations = copy_for_forwarding(destination_options);
	const struct command_help help = {
		.operands = "[[--] PROGRAM [ARG...]]",
		.summary =
			"Show the hottest locks with their holders, allocation rates and the busiest\n"
			"functions, as they change. A program is run by 'weft record', with its flags,\n"
			"and the exit status is the program's.\n\n"
			"Keys: q quits, p pauses, 1-6 or Tab choose a page, and the arrows move.",
		.examples = "  weft top -- ./server --port 8080\n"
			    "  weft top -i server.trace\n"
			    "  weft top -p \"$(pidof server)\" -n 1 >now.txt\n",
		.stop_at_operand = true,
		.more_options = settings,
		.last_options = destinations,
		.choices = settings_choices,
	};
	GStrv command = arguments_parse(argv, &help, options, error);

	forward_lists(settings);
	forward_lists(destinations);
	return command;
}

static bool choose_times(WatchTarget *watch, GError **error)
{
	watch->interval_ns = NS_PER_S;
	if (!quantity_parse_time("--interval", given.interval, &watch->interval_ns, error))
		return false;
	if (watch->interval_ns < INTERVAL_NS_MIN)
		return fail_usage(error, "--interval needs at least 100ms");

	uint64_t longest = MIN(watch->interval_ns, UINT64_MAX / INTERVALS_PER_SPAN_MAX) *
			   INTERVALS_PER_SPAN_MAX;

	watch->span_ns = CLAMP(SPAN_NS_DEFAULT, watch->interval_ns, longest);
	if (!quantity_parse_time("--window", given.span, &watch->span_ns, error))
		return false;
	if (watch->span_ns < INTERVAL_NS_MIN || watch->span_ns > longest)
		return fail_usage(error, "--window takes from 100ms to " G_STRINGIFY(
						 INTERVALS_PER_SPAN_MAX) " times the interval");
	return given.iterations >= 0 || fail_usage(error, "--iterations needs a positive number");
}

static bool check_target(char **command, const struct settings *settings, GError **error)
{
	if ((command[0] != NULL) + (given.folder != NULL) + (given.pids != NULL) > 1)
		return fail_usage(error, "name only one of a program, -i and -p");
	if (given.no_cpu && settings->cpu_hz)
		return fail_usage(error, "--no-cpu cannot go with --cpu");
	if (!command[0] && given.only_for_program)
		return fail_usage(error, "%s needs a program to run", given.only_for_program);
	if (!command[0] && !given.pids && given.has_settings)
		return fail_usage(
			error,
			"a recording in progress has chosen what it records; those flags need a program or -p");
	return !command[0] || options_check_program_name(command[0], error);
}

static int watch_program(WatchTarget *watch, char **command, bool samples_cpu, GError **error)
{
	if (!samples_cpu)
		g_strv_builder_add(given.record_argv, given.no_cpu ? "--no-cpu" : "--cpu");
	g_strv_builder_add(given.record_argv, "--");
	for (char **word = command; *word; word++)
		g_strv_builder_add(given.record_argv, *word);

	g_auto(GStrv) record = g_strv_builder_end(given.record_argv);

	watch->folder = given.output ? given.output : DEFAULT_TRACE;
	watch->is_starting = true;
	return loop_run(watch, record, given.iterations, error);
}

/* The recording is a small flight recorder, which writes nothing that lasts. */
static int watch_attached(WatchTarget *watch, const Targets *targets, GError **error)
{
	g_autoptr(GArray) pids = targets_list(targets);
	/* Any refusal comes before the view opens. */
	g_autoptr(Attachment) attachment = attachment_new(pids, error);
	g_autofree char *parent = attachment ? temp_folder_make("top", error) : NULL;

	if (!parent)
		return 0;

	g_autofree char *folder = g_build_filename(parent, DEFAULT_TRACE, NULL);
	g_autofree char *list = g_strjoinv(",", given.pids);
	const char *words[] = { "--quiet", "--flight-recorder=2MiB", "-o", folder, "-p", list };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		g_strv_builder_add(given.record_argv, words[i]);
	if (given.no_cpu)
		g_strv_builder_add(given.record_argv, "--no-cpu");

	g_auto(GStrv) record = g_strv_builder_end(given.record_argv);

	watch->folder = folder;
	watch->is_starting = watch->attaches = true;
	return loop_run(watch, record, given.iterations, error);
}

static int watch_processes(WatchTarget *watch, const struct settings *settings, GError **error)
{
	g_autoptr(Targets) targets = targets_find(given.pids, settings, &watch->plan, error);

	if (targets && !targets_have_dropin(targets))
		return watch_attached(watch, targets, error);
	watch->plan.session = "";
	watch->targets = targets;
	if (!targets || !daemon_ensure(error) ||
	    !targets_await_registration(targets, &watch->plan, error))
		return 0;

	g_autoptr(GError) left_out = NULL;

	if (!targets_check_left_out(targets, &left_out))
		notice_print("%s", left_out->message);

	int status = loop_run(watch, NULL, given.iterations, error);

	daemon_release();
	return status;
}

int command_top(char **argv, GError **error)
{
	given.record_argv = g_strv_builder_new();
	g_strv_builder_add(given.record_argv, "weft");
	g_strv_builder_add(given.record_argv, "record");

	g_auto(GStrv) command = parse(argv, error);
	const struct settings *settings = command ? settings_chosen(error) : NULL;
	WatchTarget watch = { .selection = input_select_functions(&given.functions) };

	if (!settings || !check_target(command, settings, error) || !choose_times(&watch, error) ||
	    !input_check_functions(&given.functions, error))
		return 0;
	if (command[0])
		return watch_program(&watch, command, settings->cpu_hz, error);
	if (given.pids)
		return watch_processes(&watch, settings, error);
	watch.folder = given.folder ? given.folder : DEFAULT_TRACE;
	return loop_run(&watch, NULL, given.iterations, error);
}
