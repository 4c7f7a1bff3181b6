/* weft record: leaves a trace of a program and of all that it starts, or of a running process. */
#include <sys/wait.h>

#include "analysis/model/piece.h"
#include "analysis/trace/folder.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "cli/quantity.h"
#include "cli/record/arguments.h"
#include "cli/record/attach.h"
#include "cli/record/child.h"
#include "cli/record/collector.h"
#include "cli/record/daemon.h"
#include "cli/record/destination.h"
#include "cli/record/limits.h"
#include "cli/record/output.h"
#include "cli/record/program.h"
#include "cli/record/settings.h"

const struct command_choices command_record_choices[] = {
	{ "locks", (const char *const[]){ "contended", "all", "off", NULL } },
	{ "heap", (const char *const[]){ "auto", "sample", "exact", "off", NULL } },
	{ "calls", (const char *const[]){ "profile", "tick", "trace", "off", NULL } },
	{ NULL, NULL },
};

static const struct command_help help = {
	.operands = "[--] PROGRAM [ARG...]",
	.summary =
		"Run a program, and record its lock contention, its heap and where its time goes.\n"
		"The exit status is the program's.",
	.examples = "  weft record -- ./server --port 8080\n"
		    "  weft record --heap=exact --cpu -- ./parser big.json\n"
		    "  weft record -o build.trace -- make -j8\n"
		    "  weft record -p \"$(pidof server)\" --duration 10s\n"
		    "  weft record --flight-recorder --snapshot-on-wait=500ms -- ./server\n",
	.stop_at_operand = true,
	.more_options = settings_options,
	.last_options = destination_options,
	.choices = command_record_choices,
};

struct recording {
	Plan plan;
	const struct settings *settings;
	const char *name; /* Of the folder, as it was given. NULL, as is the output, if there is
			     none. */
	Output *output;
};

static char *describe_result(const struct recording *recording, const GError *trouble)
{
	const Plan *plan = &recording->plan;
	g_autofree char *size = folder_format_size(folder_size(plan->folder));
	g_autofree char *quoted = command_quote(recording->name);
	g_autofree char *next = g_str_equal(recording->name, DEFAULT_TRACE)
					? g_strdup("weft report")
					: g_strconcat("weft report -i ", quoted, NULL);
	g_autoptr(GPtrArray) snapshots = piece_list(plan->folder, PIECE_SNAPSHOTS);

	if (trouble)
		return g_strdup_printf("%s (%s) is incomplete: %s; for what it has, run: %s",
				       recording->name, size, trouble->message, next);
	if (plan->flight_bytes && !snapshots->len)
		return g_strdup("nothing called for a snapshot, so the flight recorder wrote none");
	return g_strdup_printf("wrote %s (%s); next, run: %s", recording->name, size, next);
}

static void summarize(const struct recording *recording, GError **trouble)
{
	const Plan *plan = &recording->plan;

	if (recording->output) {
		output_finish(recording->output, trouble);

		g_autofree char *result = describe_result(recording, *trouble);

		command_say("%s", result);
	} else if (*trouble) {
		command_say("the trace is incomplete: %s", (*trouble)->message);
	} else if (plan->url) {
		command_say(
			"sent the trace to %s, as %s/%s; there, run 'weft report -i' on the relay's folder",
			plan->url, g_get_host_name(), plan->session);
	} else {
		command_say(
			"recorded into the session '%s'; once that has stopped, run 'weft report -i' on its folder",
			plan->session);
	}
}

static Collector *start(struct recording *recording, char **command, GError **error)
{
	if (recording->name) {
		recording->output =
			output_create(recording->name, command, &recording->plan, error);
		if (!recording->output)
			return NULL;
		recording->plan.folder = g_strdup(output_path(recording->output));
	}

	Collector *collector = collector_start(&recording->plan, error);

	if (!collector)
		limits_explain(error);
	return collector;
}

/* Fails only if the program never ran. */
static bool run(struct recording *recording, struct child *child, char **command, GError **error)
{
	g_autofree char *path = program_find(command[0], error);
	g_autofree char *libraries = path ? installation_libraries(error) : NULL;
	g_autoptr(Collector) collector = libraries && limits_check(error) && daemon_ensure(error)
						 ? start(recording, command, error)
						 : NULL;

	if (!collector)
		return false;

	g_autofree char *wanted = settings_format(recording->settings);
	g_autofree char *handover = g_strconcat(collector_handover(collector), wanted, NULL);
	g_auto(GStrv) environment = program_environment(libraries, handover);

	if (!child_start(child, path, command, environment, error))
		return false;
	if (recording->output)
		output_commit(recording->output);
	child_wait(child);

	int fatal_signal = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
	/* Whoever has just killed the program should not have to interrupt a second time. */
	int interrupts = child->interrupted && fatal_signal ? -1 : child->signals;
	g_autoptr(GError) trouble = NULL;
	unsigned images = 0;

	collector_finish(collector, fatal_signal, interrupts, &images, &trouble);
	g_clear_pointer(&collector, collector_free);
	if (!trouble && images == 0)
		g_set_error(
			&trouble, WEFT_ERROR, ERROR_FAILED,
			"the program ran without weft's library, or could not reach the collector");
	summarize(recording, &trouble);
	return true;
}

struct following {
	Targets *targets;
	Plan *plan;
	Collector *collector;
};

static bool follow_children(void *data)
{
	struct following *following = data;

	targets_follow(following->targets, following->plan);
	return true;
}

static bool attach(struct recording *recording, char **pids, const char *duration, GError **error)
{
	uint64_t duration_ns = 0;

	if (!quantity_parse_time("--duration", duration, &duration_ns, error))
		return false;
	if (duration && !duration_ns)
		return fail_as(error, ERROR_USAGE, "--duration needs a time of more than 0");

	g_autoptr(Targets) targets =
		targets_find(pids, recording->settings, &recording->plan, error);
	g_autoptr(Collector) collector =
		targets && daemon_ensure(error) && targets_await(targets, &recording->plan, error)
			? start(recording, pids, error)
			: NULL;
	g_autoptr(GError) trouble = NULL;
	g_autoptr(GError) left_out = NULL;
	sigset_t interrupts = child_interrupts();
	unsigned images;

	if (!collector)
		return false;
	sigprocmask(SIG_BLOCK, &interrupts, NULL);
	if (recording->output)
		output_commit(recording->output);
	command_say("recording%s%s; Ctrl-C ends it, and leaves the process running",
		    duration ? " for " : "", duration ? duration : "");
	if (!targets_check(targets, &left_out))
		command_say("%s", left_out->message);

	struct following following = { targets, &recording->plan, collector };
	int fatal_signal = targets_watch(targets, duration_ns, follow_children, &following);

	if (collector_finish(collector, fatal_signal, -1, &images, &trouble))
		trouble = g_steal_pointer(&left_out);
	g_clear_pointer(&collector, collector_free);
	summarize(recording, &trouble);
	return true;
}

static bool check_target(char **command, char **pids, const char *duration, GError **error)
{
	if (pids)
		return !command[0] ||
		       fail_as(error, ERROR_USAGE,
			       "-p cannot go with a program to run, '%s'; put several pids in quotes",
			       command[0]);
	if (duration)
		return fail_as(
			error, ERROR_USAGE,
			"--duration needs -p; to end a program after a time, record 'timeout %s PROGRAM'",
			duration);
	return command[0] ? command_refuse_stray_word(command[0], error)
			  : command_refuse(error, "no program given");
}

int command_record(char **argv, GError **error)
{
	g_auto(GStrv) pids = NULL;
	g_autofree char *duration = NULL;
	const GOptionEntry options[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_STRING_ARRAY, &pids,
		  "Record running processes that have the drop-in, and their children", "PID,..." },
		{ "duration", 0, 0, G_OPTION_ARG_FILENAME, &duration,
		  "With -p: end after this time", "TIME" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) command = arguments_parse(argv, &help, options, error);
	struct recording recording = { .settings = command ? settings_chosen(error) : NULL };
	struct child child;

	if (!recording.settings || !check_target(command, pids, duration, error) ||
	    !destination_plan(&recording.plan, &recording.name, error))
		return 0;
	child_init(&child);

	bool ran = pids ? attach(&recording, pids, duration, error)
			: run(&recording, &child, command, error);

	if (!ran && recording.output)
		output_abandon(recording.output);
	g_clear_pointer(&recording.output, output_free);
	plan_clear(&recording.plan);
	daemon_release();
	return ran && !pids ? child_pass_on_status(&child) : 0;
}
