/* weft record: traces a program and all its descendants, or processes that are already running. */
#include <poll.h>
#include <sys/wait.h>

#include "analysis/trace/folder.h"
#include "analysis/trace/piece.h"
#include "cli/commands.h"
#include "cli/options/console.h"
#include "cli/options/installation.h"
#include "cli/options/quantity.h"
#include "cli/record/arguments.h"
#include "cli/record/attachment.h"
#include "cli/record/child.h"
#include "cli/record/collector.h"
#include "cli/record/destination.h"
#include "cli/record/events.h"
#include "cli/record/program.h"
#include "cli/record/settings.h"
#include "cli/record/targets.h"
#include "cli/record/tracing.h"
#include "os/notice.h"
#include "sampler/sampler.h"
#include "session/daemon.h"
#include "session/file-ring.h"
#include "session/limits.h"
#include "session/output.h"
#include "session/process-monitor.h"
#include "weft/clock.h"
#include "weft/handover.h"

static const struct command_help help = {
	.operands = "[--] PROGRAM [ARG...]",
	.summary =
		"Run a program, and record its lock contention, its heap and where its time goes.\n"
		"The exit status is the program's.",
	.examples = "  weft record -- ./server --port 8080\n"
		    "  weft record --heap=exact -- ./parser big.json\n"
		    "  weft record --trace='handle_*' -- ./server\n"
		    "  weft record -o build.trace -- make -j8\n"
		    "  weft record -p \"$(pidof server)\" --duration 10s\n"
		    "  weft record --flight-recorder --snapshot-on-wait=500ms -- ./server\n",
	.stop_at_operand = true,
	.more_options = settings_options,
	.last_options = destination_options,
	.choices = settings_choices,
};

struct recording {
	Plan plan;
	const struct settings *settings;
	const char *folder_name;    /* As the user gave it. NULL with --url or --session. */
	uint64_t earlier_snapshots; /* The highest snapshot number in the folder at the start. */

	gboolean is_quiet;

	/* These are for -p. */
	char *duration;
	uint64_t duration_ns;
	Targets *targets;
	Attachment *attachment; /* NULL if the targets have the drop-in. */

	Collector collector;
	GError *trouble;
};

/* @gaps says what the trace lacks, or is NULL if it is complete. */
static char *describe_result(const struct recording *recording, const char *gaps)
{
	const Plan *plan = &recording->plan;
	uint64_t bytes = folder_size(plan->folder);
	g_autofree char *size = folder_format_size(bytes);
	g_autofree char *quoted = console_quote(recording->folder_name);
	g_autofree char *next = g_str_equal(recording->folder_name, DEFAULT_TRACE)
					? g_strdup("weft report")
					: g_strconcat("weft report -i ", quoted, NULL);
	bool no_snapshot = plan->flight_bytes && piece_last_number(plan->folder, PIECE_SNAPSHOTS) <=
							 recording->earlier_snapshots;

	if (gaps && (!bytes || no_snapshot))
		return g_strdup_printf("%s has no %s: %s", recording->folder_name,
				       plan->flight_bytes ? "snapshot of this run" : "trace", gaps);
	if (gaps)
		return g_strdup_printf("%s (%s) is incomplete: %s; for what it has, run: %s",
				       recording->folder_name, size, gaps, next);
	if (no_snapshot)
		return g_strdup("nothing called for a snapshot, so the flight recorder wrote none");
	return g_strdup_printf("wrote %s (%s); next, run: %s", recording->folder_name, size, next);
}

static void print_result(struct recording *recording)
{
	const Plan *plan = &recording->plan;
	const char *gaps =
		recording->trouble ? recording->trouble->message : recording->collector.gaps;

	output_finish(recording->trouble);
	if (recording->is_quiet && !gaps)
		return;
	if (recording->folder_name) {
		g_autofree char *result = describe_result(recording, gaps);

		notice_print("%s", result);
	} else if (gaps) {
		notice_print("the trace is incomplete: %s", gaps);
	} else if (plan->url) {
		notice_print(
			"sent the trace to %s, as %s/%s; there, run 'weft report -i' on the relay's folder",
			plan->url, g_get_host_name(), plan->session);
	} else {
		notice_print(
			"recorded into the session '%s'; once that has stopped, run 'weft report -i' on its folder",
			plan->session);
	}
}

static bool start(struct recording *recording, char **command, GError **error)
{
	if (recording->folder_name) {
		if (!output_create(recording->folder_name, command, &recording->plan, error))
			return false;
		recording->earlier_snapshots =
			piece_last_number(recording->plan.folder, PIECE_SNAPSHOTS);
	}
	if (collector_start(&recording->collector, &recording->plan, error))
		return true;
	limits_explain(error);
	return false;
}

static void finish(struct recording *recording, int fatal_signal, struct child *child)
{
	collector_finish(&recording->collector, fatal_signal, child, &recording->trouble);
	collector_stop(&recording->collector);
}

/*
 * The collector has ended before the program, which may run for days more. The folder is finished
 * now, so that a report made meanwhile can say what happened.
 */
static void finish_early(struct recording *recording)
{
	finish(recording, 0, NULL);
	if (!recording->collector.finished)
		notice_print("%s", recording->trouble->message);
	output_finish(recording->trouble);
}

static char *format_handover(const struct recording *recording)
{
	struct settings settings = *recording->settings;

	settings.awaits_collector = recording->plan.events != NULL;

	g_autofree char *wanted = settings_format(&settings);

	return g_strconcat(recording->collector.handover, wanted, HANDOVER_NO_CHOICE, NULL);
}

/* Fails only if the program never ran. */
static bool run(struct recording *recording, struct child *child, char **command, GError **error)
{
	g_autofree char *path = program_find(command[0], error);
	g_autofree char *libraries = path ? installation_libraries(error) : NULL;

	if (!libraries || !limits_check(error) || !daemon_ensure(error) ||
	    !start(recording, command, error))
		return false;

	g_autofree char *handover = format_handover(recording);
	g_auto(GStrv) environment = program_environment(libraries, handover);

	if (!child_start(child, path, command, environment, error))
		return false;
	output_commit();
	if (child_wait(child, recording->collector.channel)) {
		int fatal_signal = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;

		/* If Ctrl-C killed the program, do not wait for its descendants too. */
		finish(recording, fatal_signal, child->interrupted && fatal_signal ? NULL : child);
	} else {
		finish_early(recording);
		child_wait(child, -1);
	}
	signal_probe_stop(&child->signal_probe);
	if (!recording->trouble && recording->collector.images == 0)
		g_set_error(
			&recording->trouble, WEFT_ERROR, ERROR_FAILED,
			"the program ran without weft's library, or could not reach the collector");
	print_result(recording);
	return true;
}

static void sample_targets(const GArray *pids)
{
	static bool has_warned;

	sampler_follow(pids);
	sampler_run();

	pid_t forbidden = has_warned ? 0 : sampler_find_forbidden();

	if (forbidden)
		notice_print(
			"this user may not look at the threads of process %d, so their runnable time and their waits inside libc are missing; run weft as root",
			forbidden);
	has_warned |= forbidden != 0;
}

/* If the collector sends something, it has ended the recording. */
static bool is_collecting(const struct recording *recording)
{
	return poll(&(struct pollfd){ recording->collector.channel, POLLIN, 0 }, 1, 0) <= 0;
}

static bool follow_dropins(void *data)
{
	struct recording *recording = data;
	int channel = recording->collector.channel;
	int fatal_signal = targets_follow(recording->targets, &recording->plan);
	g_autoptr(GArray) pids = targets_list(recording->targets);

	process_monitor_poll(pids);
	if (recording->settings->waits != WAITS_OFF)
		sample_targets(pids);
	if (fatal_signal)
		protocol_send(channel, MESSAGE_TARGET_KILLED, "%d", fatal_signal);
	return is_collecting(recording);
}

static void announce(const struct recording *recording, const GError *left_out)
{
	const char *duration = recording->duration;

	output_commit();
	if (!recording->is_quiet)
		notice_print("recording%s%s; Ctrl-C ends it, and leaves the process running",
			     duration ? " for " : "", duration ? duration : "");
	if (left_out)
		notice_print("%s", left_out->message);
}

static bool record_dropins(struct recording *recording, char **pids, GError **left_out,
			   GError **error)
{
	Targets *targets = recording->targets;
	sigset_t interrupts = child_interrupt_signals();

	/* LTTng cannot rotate faster, and dividing its chunks would lose a drop-in's events. */
	if (recording->plan.rotate_ns && recording->plan.rotate_ns < NS_PER_S)
		return fail_usage(error, "with -p, --rotate-time needs at least 1s");
	if (!daemon_ensure(error) ||
	    !targets_await_registration(targets, &recording->plan, error) ||
	    !start(recording, pids, error))
		return false;
	sigprocmask(SIG_BLOCK, &interrupts, NULL);
	targets_check_left_out(targets, left_out);
	announce(recording, *left_out);

	g_autofree char *collector = installation_collector(NULL);
	g_autofree char *helpers = g_path_get_dirname(collector ? collector : "/");

	sampler_start(helpers);
	process_monitor_start(output_pinned_path());
	finish(recording, targets_watch(targets, recording->duration_ns, follow_dropins, recording),
	       NULL);
	process_monitor_stop();
	sampler_stop();
	return true;
}

static bool follow_attached(void *data)
{
	struct recording *recording = data;

	attachment_follow(recording->attachment);
	return is_collecting(recording);
}

static bool record_attached(struct recording *recording, char **pids, GError **left_out,
			    GError **error)
{
	g_autoptr(GArray) named = targets_list(recording->targets);
	g_autoptr(Attachment) attachment = attachment_new(named, error);
	sigset_t interrupts = child_interrupt_signals();

	if (!attachment || !limits_check(error) || !daemon_ensure(error) ||
	    !start(recording, pids, error))
		return false;
	sigprocmask(SIG_BLOCK, &interrupts, NULL);
	recording->attachment = attachment;
	recording->collector.never_waits = true;

	g_autofree char *handover = format_handover(recording);
	bool started = attachment_start(attachment, &recording->collector, handover, error);
	int fatal_signal = 0;

	if (started) {
		attachment_check_left_out(attachment, left_out);
		announce(recording, *left_out);
		fatal_signal = targets_watch(recording->targets, recording->duration_ns,
					     follow_attached, recording);
	}
	finish(recording, fatal_signal, NULL);
	attachment_stop(attachment);
	recording->attachment = NULL;
	return started;
}

static bool record_running(struct recording *recording, char **pids, GError **error)
{
	if (!quantity_parse_time("--duration", recording->duration, &recording->duration_ns, error))
		return false;
	if (recording->duration && !recording->duration_ns)
		return fail_usage(error, "--duration needs a time of more than 0");

	g_autoptr(Targets) targets =
		targets_find(pids, recording->settings, &recording->plan, error);
	g_autoptr(GError) left_out = NULL;

	recording->targets = targets;

	bool ran = targets && (targets_have_dropin(targets) ? record_dropins : record_attached)(
				      recording, pids, &left_out, error);

	recording->targets = NULL;
	if (ran && !recording->trouble)
		recording->trouble = g_steal_pointer(&left_out);
	if (ran)
		print_result(recording);
	return ran;
}

static bool check_target(char **command, char **pids, const char *duration, GError **error)
{
	if (pids)
		return !command[0] ||
		       fail_usage(
			       error,
			       "-p cannot go with a program to run, '%s'; put several pids in quotes",
			       command[0]);
	if (duration)
		return fail_usage(
			error,
			"--duration needs -p; to end a program after a time, record 'timeout %s PROGRAM'",
			duration);
	return command[0] ? options_check_program_name(command[0], error)
			  : fail_usage(error, "no program given");
}

static bool check_combination(const struct recording *recording, GError **error)
{
	const Plan *plan = &recording->plan;

	if (plan->wait_limit_ns && recording->settings->locks == LOCKS_OFF)
		return fail_usage(error, "--snapshot-on-wait sees no wait with --locks=off");
	/* The size depends on --events too. */
	if (plan_streams(plan) && plan->disk_bytes && plan->disk_bytes < file_ring_size_min(plan))
		return fail_usage(
			error,
			"a stream to a relay needs a --max-size of at least %" G_GUINT64_FORMAT
			"KiB on this machine",
			file_ring_size_min(plan) >> 10);
	return true;
}

int command_record(char **argv, GError **error)
{
	g_auto(GStrv) pids = NULL;
	g_auto(GStrv) events = NULL;
	g_autofree char *duration = NULL;
	gboolean no_cpu = false, is_quiet = false;
	const GOptionEntry options[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_STRING_ARRAY, &pids,
		  "Record running processes, and their children", "PID,..." },
		{ "duration", 0, 0, G_OPTION_ARG_FILENAME, &duration,
		  "With -p: end after this time", "TIME" },
		{ "events", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &events,
		  "Also record the application's own LTTng events, such as 'shop:*'",
		  "PATTERN,..." },
		{ "no-cpu", 0, 0, G_OPTION_ARG_NONE, &no_cpu, "Take no CPU samples", NULL },
		{ "quiet", 'q', 0, G_OPTION_ARG_NONE, &is_quiet, "Print only warnings and errors",
		  NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) command = arguments_parse(argv, &help, options, error);
	struct recording recording = {
		.settings = command ? settings_chosen(error) : NULL,
		.plan.min_wait_ns = settings_min_wait_ns(),
		.is_quiet = is_quiet,
		.duration = duration,
	};
	struct child child;

	if (!recording.settings || !settings_choose_cpu(no_cpu, error) ||
	    !check_target(command, pids, duration, error) ||
	    !destination_plan(&recording.plan, &recording.folder_name, error) ||
	    !tracing_plan(&recording.plan, recording.settings, error) ||
	    !events_plan(&recording.plan, events, error) || !check_combination(&recording, error))
		return 0;
	child_init(&child);

	bool ran = pids ? record_running(&recording, pids, error)
			: run(&recording, &child, command, error);

	collector_stop(&recording.collector);
	/* If the program has failed too, its own status is passed on. */
	if (ran && recording.collector.unmatched && !pids && child.status != 0)
		notice_print("%s", recording.collector.unmatched);
	else if (ran && recording.collector.unmatched)
		g_set_error_literal(error, WEFT_ERROR, ERROR_FAILED, recording.collector.unmatched);
	g_free(recording.collector.unmatched);
	g_free(recording.collector.handover);
	g_free(recording.collector.gaps);
	g_clear_error(&recording.trouble);
	if (!ran)
		output_roll_back();
	output_unlock();
	plan_clear(&recording.plan);
	daemon_release();
	return ran && !pids ? child_pass_on_status(&child) : 0;
}
