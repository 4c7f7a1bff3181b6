/*
 * weft-collector PLAN WEFT
 *
 * `weft record` starts this process to hold liblttng-ust, so that the traced program need not. It
 * owns the LTTng session, and drains every arena into it. Processes that have the drop-in drain
 * themselves, and for them it only looks after the session.
 *
 * PLAN comes from plan_format(), and WEFT is the path of the weft command.
 *
 * A collector serves one recording. So each module in this folder keeps its state in a static
 * variable, which start() sets up and which lasts until the process exits.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>

#include "collector/disk-monitor.h"
#include "collector/growth-monitor.h"
#include "collector/image-set.h"
#include "collector/outside-image.h"
#include "collector/patch-notes.h"
#include "collector/patch-service.h"
#include "collector/piece-writer.h"
#include "collector/poller.h"
#include "collector/problems.h"
#include "collector/process-table.h"
#include "collector/relay.h"
#include "collector/stalls.h"
#include "collector/tracked-pids.h"
#include "collector/triggers.h"
#include "collector/untraced.h"
#include "collector/waker-table.h"
#include "os/descriptor.h"
#include "os/pidfd.h"
#include "privileges/safe-path.h"
#include "probes/emit.h"
#include "session/control.h"
#include "session/limits.h"
#include "session/session.h"

#define LTTNG_UST_TRACEPOINT_DEFINE
#include "probes/weft.h"

#define CHANNEL STDIN_FILENO
#define EVENTS_MAX 64

/* A script's background jobs get this long to end before the user is told about them. */
#define FIRST_NOTICE_NS (500 * NS_PER_MS)

/* How long a client may take to send its request after it has connected. */
#define REQUEST_TIMEOUT_US 500000

static Plan plan;

static struct {
	int poller;
	int control;
	bool program_ended;
	bool detach;
	uint64_t next_notice;
} collector;

static enum clock_source choose_clock(void)
{
	g_autofree char *name = NULL;

	g_file_get_contents("/sys/devices/system/clocksource/clocksource0/current_clocksource",
			    &name, NULL, NULL);
	return g_strcmp0(name, CLOCK_CYCLES_NAME "\n") == 0 ? CLOCK_SOURCE_CYCLES
							    : CLOCK_SOURCE_MONOTONIC;
}

/* On these signals, the collector finishes the trace and removes the session before it exits. */
static void watch_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	poller_watch(collector.poller, signalfd(-1, &signals, SFD_CLOEXEC), TAG_SIGNAL);
}

static bool check_kernel(GError **error)
{
	g_auto(Descriptor) pidfd = pidfd_of(getpid());

	return pidfd >= 0 ||
	       fail(error, "pidfd_open failed: %s; weft record needs Linux 5.3 or later",
		    g_strerror(errno));
}

/* This returns at once, unless the daemon was still starting when liblttng-ust looked for it. */
static bool wait_until_enabled(GError **error)
{
	uint64_t deadline = clock_monotonic_ns() + DAEMON_REGISTRATION_TIMEOUT_S * NS_PER_S;

	while (!plan.pids && !emit_is_enabled()) {
		if (clock_monotonic_ns() > deadline && plan.is_user_session)
			return fail(
				error,
				"the session '%s' does not take the collector's events; does it track only some processes?",
				plan.session);
		if (clock_monotonic_ns() > deadline)
			return fail(error, "LTTng's daemon did not give the collector its buffers; "
					   "is /dev/shm full?");
		g_usleep(1000);
	}
	return true;
}

static void reply_to_snapshot(const char *name, const char *problem, void *client)
{
	g_autofree char *text = name ? g_strjoin("\n", name, problem, NULL) : g_strdup(problem);

	/* A failure is also reported in the last line, like that of a triggered snapshot. */
	if (!name)
		problems_add(PROBLEM_PIECE, "%s", problem);
	protocol_send(GPOINTER_TO_INT(client), name ? MESSAGE_DONE : MESSAGE_FAILED, "%s", text);
	close(GPOINTER_TO_INT(client));
}

static void request_snapshot(int client)
{
	g_autofree char *unrecorded = process_table_describe_unrecorded();

	if (!unrecorded || process_table_has_image()) {
		piece_writer_snapshot("request", reply_to_snapshot, GINT_TO_POINTER(client));
		return;
	}
	protocol_send(client, MESSAGE_FAILED,
		      "no recorded process is running, so a snapshot would hold nothing recent; %s",
		      unrecorded);
	close(client);
}

static void handle_request(void)
{
	int client = accept4(collector.control, NULL, NULL, SOCK_CLOEXEC);

	if (client < 0)
		return;
	setsockopt(client, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ .tv_usec = REQUEST_TIMEOUT_US }, sizeof(struct timeval));

	char request = protocol_receive(client).kind;
	g_autofree char *pids =
		plan.pids ? g_strjoinv(" ", plan.pids) : g_strdup_printf("%d", getpid());

	if (request == MESSAGE_SNAPSHOT && plan.flight_bytes) {
		request_snapshot(client);
		return;
	}
	if (request == MESSAGE_LIST_PIDS)
		protocol_send(client, MESSAGE_DONE, "%s", pids);
	else
		protocol_send(client, MESSAGE_FAILED,
			      "that recording keeps everything; snapshots need --flight-recorder");
	close(client);
}

static void listen_near(pid_t pid)
{
	g_autoptr(GError) error = NULL;

	listener_open_near(pid, &error);
	protocol_send(CHANNEL, MESSAGE_READY, "%s", error ? error->message : "");
}

static void watch_from_outside(pid_t pid)
{
	struct new_image new_image;

	if (outside_image_make(pid, image_set.tick_converter.source, &new_image)) {
		process_table_add_image(&new_image);
		sampler_note_outside(new_image.arena);
	}
	protocol_send(CHANNEL, MESSAGE_READY, "%s", "");
}

static void handle_message(void)
{
	struct message message = protocol_receive(CHANNEL);
	int number = (int)strtol(message.text, NULL, 10);

	if (message.kind == MESSAGE_PROGRAM_ENDED) {
		collector.program_ended = true;
		collector.next_notice = clock_monotonic_ns() + FIRST_NOTICE_NS;
		triggers_note_exit(number);
	} else if (message.kind == MESSAGE_TARGET_KILLED) {
		triggers_note_exit(number);
	} else if (message.kind == MESSAGE_SIGNAL) {
		process_table_signal(number);
	} else if (message.kind == MESSAGE_LISTEN) {
		listen_near(number);
	} else if (message.kind == MESSAGE_PREPARE) {
		patch_service_prepare(number, CHANNEL);
	} else if (message.kind == MESSAGE_WATCH) {
		watch_from_outside(number);
	} else {
		collector.detach = true;
	}
}

static void handle_event(uint32_t tag)
{
	if (tag == TAG_CHANNEL) {
		handle_message();
	} else if (tag == TAG_SIGNAL) {
		problems_add(PROBLEM_TERMINATED,
			     "the collector was told to end, so the rest of the run is missing");
		collector.detach = true;
	} else if (tag == TAG_CONTROL) {
		handle_request();
	} else if (tag != TAG_LISTENER) {
		process_table_check_exit(tag);
	}
}

static void report_lost_session(void)
{
	problems_add(
		PROBLEM_SESSION,
		"LTTng's session ended before the program did, or was stopped, so what followed is missing; check lttng-sessiond, and record again");
}

static void check_session(void)
{
	if (!plan.pids && !emit_is_enabled() && !relay_is_down())
		report_lost_session();
	if (emit_has_skipped())
		problems_add(
			PROBLEM_CONSUMER,
			"LTTng's consumer daemon was stuck, and events were dropped; check it and the %s",
			plan_streams(&plan) ? "relay" : "disk");
}

static void accept_new_images(void)
{
	struct new_image new_image;

	while (listener_next(&new_image))
		process_table_add_image(&new_image);
}

static bool is_done(void)
{
	if (!collector.program_ended)
		return collector.detach;
	/* A child connects before it lets its parent's image finish, so none is overlooked. */
	accept_new_images();

	unsigned running = process_table_count_running();

	if (running && clock_monotonic_ns() >= collector.next_notice) {
		protocol_send(CHANNEL, MESSAGE_WAITING, "%u", running);
		collector.next_notice = clock_monotonic_ns() + NS_PER_S;
	}
	return collector.detach || !running;
}

static void collect(void)
{
	uint64_t next_pass = 0;

	while (!is_done()) {
		struct epoll_event events[EVENTS_MAX];
		uint64_t now = clock_monotonic_ns();
		int timeout_ms = next_pass > now ? (next_pass - now - 1) / NS_PER_MS + 1 : 0;
		int count = epoll_wait(collector.poller, events, EVENTS_MAX, timeout_ms);

		if (count != 0)
			accept_new_images();
		for (int i = 0; i < count; i++)
			handle_event(events[i].data.u32);
		now = clock_monotonic_ns();
		/* While the images are at rest, passes are rare. A new image or a request ends
		 * that. */
		if (count > 0)
			next_pass = MIN(next_pass, now + DRAIN_INTERVAL_NS);
		if (now >= next_pass)
			next_pass = now + (piece_writer_delays_drain() ? NS_PER_MS
								       : process_table_drain());
		waker_table_answer();
		relay_update();
		check_session();
		if (plan.folder && !disk_monitor_check(image_set.bytes_emitted))
			collector.detach = true;
		if (collector.detach)
			break;
		growth_monitor_check(&plan, image_set.growth, disk_monitor_bytes_written());
		triggers_check(false);
		piece_writer_update();
	}
}

/* Sends MESSAGE_READY if it succeeds. */
static bool start(const char *weft, GError **error)
{
	enum clock_source clock = choose_clock();

	limits_raise();
	poller_watch(collector.poller, CHANNEL, TAG_CHANNEL);
	watch_signals();

	g_autofree char *handover = listener_open(collector.poller, clock, error);

	if (!handover || !check_kernel(error) ||
	    (plan.folder && !disk_monitor_init(&plan, error)) || !session_start(&plan, error) ||
	    !wait_until_enabled(error))
		return false;
	stalls_init(plan.wait_limit_ns);
	untraced_init();
	tracked_pids_init(&plan);
	patch_service_init(&plan);
	image_set_init(clock, &plan);
	process_table_init(collector.poller);
	piece_writer_init(&plan);
	triggers_init(&plan, weft);
	collector.control = plan.folder ? control_listen(plan.folder) : -1;
	poller_watch(collector.poller, collector.control, TAG_CONTROL);
	relay_start(&plan);
	protocol_send(CHANNEL, MESSAGE_READY, "%s", handover);
	return true;
}

/* @gaps are those that the trace itself reports, or NULL. Returns whether all went well. */
static bool send_result(const char *gaps)
{
	g_autofree char *problem = problems_describe();
	g_autofree char *unmatched = patch_notes_describe_unmatched();

	/* With --max-size, the events that report a gap may be gone, so it counts as a problem. */
	if (problem || (plan_rotates(&plan) && plan.disk_bytes))
		problems_append_text(&problem, gaps);
	if (problem) {
		protocol_send(CHANNEL, MESSAGE_FAILED, "%s", problem);
		return false;
	}
	if (gaps)
		protocol_send(CHANNEL, MESSAGE_GAPS, "%s", gaps);
	if (unmatched && image_set.count)
		protocol_send(CHANNEL, MESSAGE_UNMATCHED, "%s", unmatched);
	protocol_send(CHANNEL, MESSAGE_DONE, "%u", image_set.count);
	return true;
}

static bool finish(void)
{
	g_autoptr(GError) error = NULL;

	if (collector.program_ended)
		problems_stop_printing();
	listener_close();
	accept_new_images();
	triggers_check(true);
	/* By now, a folder of that name may belong to another recording. */
	if (plan.folder && disk_monitor_has_folder())
		control_close(collector.control, plan.folder);

	g_autofree char *gaps = process_table_finish();

	if (!piece_writer_stop())
		report_lost_session();

	g_autofree char *outages = relay_stop();

	problems_append_text(&gaps, outages);
	check_session();
	/* A relay that has gone is the cause of whatever else went wrong. */
	if (!session_end(&plan, &error))
		problems_add(plan_streams(&plan) ? PROBLEM_RELAY : PROBLEM_DAEMON, "%s",
			     error->message);
	if (plan.folder)
		disk_monitor_verify();
	piece_writer_finish();
	growth_monitor_finish();
	return send_result(gaps);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	bool succeeded = false;

	if (argc != 3 || !plan_parse(argv[1], &plan)) {
		fputs("weft-collector is part of 'weft record', and is not run by hand\n", stderr);
		return 2;
	}
	notice_redirect(COLLECTOR_NOTICE_FD);
	collector.poller = epoll_create1(EPOLL_CLOEXEC);
	if (safe_path_pin_folder(&plan.folder, &error) && start(argv[2], &error)) {
		collect();
		succeeded = finish();
	} else {
		session_end(&plan, NULL);
		protocol_send(CHANNEL, MESSAGE_FAILED, "%s", error->message);
	}
	/* Skip liblttng-ust's destructors, which could wait for ever for a daemon that is stuck. */
	_exit(succeeded ? 0 : 1);
}
