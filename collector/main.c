/*
 * weft-collector PLAN WEFT
 *
 * `weft record` starts this process to hold liblttng-ust, so that the traced program need not. It
 * owns the LTTng session, and drains every arena into it. Processes that have the drop-in drain
 * themselves, and for them it only looks after the session.
 *
 * PLAN comes from plan_format(), and WEFT is the path of the weft command.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "collector/poller.h"
#include "collector/problems.h"
#include "collector/relay.h"
#include "collector/triggers.h"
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

struct collector {
	const Plan *plan;
	Triggers triggers;
	int poller;
	int control;
	int relay;
	DiskMonitor *disk;
	Listener *listener;
	ProcessTable *processes;
	PieceWriter *piece_writer;
	bool program_ended;
	bool detach;
	uint64_t next_notice;
	unsigned images;
	char *gaps; /* The gaps that the trace itself reports, or NULL. */
};

static enum clock_source choose_clock(void)
{
	g_autofree char *name = NULL;

	g_file_get_contents("/sys/devices/system/clocksource/clocksource0/current_clocksource",
			    &name, NULL, NULL);
	return g_strcmp0(name, CLOCK_CYCLES_NAME "\n") == 0 ? CLOCK_SOURCE_CYCLES
							    : CLOCK_SOURCE_MONOTONIC;
}

/* On these signals, the collector finishes the trace and removes the session before it exits. */
static void watch_signals(int poller)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	poller_watch(poller, signalfd(-1, &signals, SFD_CLOEXEC), TAG_SIGNAL);
}

static bool check_kernel(GError **error)
{
	int pidfd = pidfd_of(getpid());

	if (pidfd < 0)
		return fail(error, "pidfd_open failed: %s; weft record needs Linux 5.3 or later",
			    g_strerror(errno));
	close(pidfd);
	return true;
}

/*
 * This returns at once, unless the daemon was still starting when liblttng-ust first looked for it.
 */
static bool wait_until_enabled(const Plan *plan, GError **error)
{
	uint64_t deadline = clock_monotonic_ns() + DAEMON_REGISTRATION_TIMEOUT_S * NS_PER_S;

	while (!plan->pids && !emit_is_enabled()) {
		if (clock_monotonic_ns() > deadline && plan->is_user_session)
			return fail(
				error,
				"the session '%s' does not take the collector's events; does it track only some processes?",
				plan->session);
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

	protocol_send(GPOINTER_TO_INT(client), name ? MESSAGE_DONE : MESSAGE_FAILED, text);
	close(GPOINTER_TO_INT(client));
}

/* A requested snapshot that failed is also reported in the last line, like a triggered one. */
static void finish_snapshot_request(const char *name, const char *problem, void *client)
{
	if (!name)
		problems_add(PROBLEM_PIECE, "%s", problem);
	reply_to_snapshot(name, problem, client);
}

static void request_snapshot(const struct collector *collector, int client)
{
	g_autofree char *unrecorded = process_table_describe_unrecorded(collector->processes);

	if (!unrecorded || process_table_has_image(collector->processes)) {
		piece_writer_snapshot(collector->piece_writer, "request", finish_snapshot_request,
				      GINT_TO_POINTER(client));
		return;
	}

	g_autofree char *refusal = g_strconcat(
		"no recorded process is running, so a snapshot would hold nothing recent; ",
		unrecorded, NULL);

	reply_to_snapshot(NULL, refusal, GINT_TO_POINTER(client));
}

static void handle_request(const struct collector *collector)
{
	const Plan *plan = collector->plan;
	int client = accept4(collector->control, NULL, NULL, SOCK_CLOEXEC);

	if (client < 0)
		return;
	setsockopt(client, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ .tv_usec = REQUEST_TIMEOUT_US }, sizeof(struct timeval));

	char request = protocol_receive(client).kind;
	g_autofree char *pids =
		plan->pids ? g_strjoinv(" ", plan->pids) : g_strdup_printf("%d", getpid());

	if (request == MESSAGE_SNAPSHOT && plan->flight_bytes) {
		request_snapshot(collector, client);
		return;
	}
	if (request == MESSAGE_LIST_PIDS)
		protocol_send(client, MESSAGE_DONE, pids);
	else
		protocol_send(client, MESSAGE_FAILED,
			      "that recording keeps everything; snapshots need --flight-recorder");
	close(client);
}

static void handle_message(struct collector *collector)
{
	struct message message = protocol_receive(CHANNEL);
	int signal = (int)strtol(message.text, NULL, 10);

	if (message.kind == MESSAGE_PROGRAM_ENDED) {
		collector->program_ended = true;
		collector->next_notice = clock_monotonic_ns() + FIRST_NOTICE_NS;
		triggers_note_exit(&collector->triggers, signal);
	} else if (message.kind == MESSAGE_TARGET_KILLED) {
		triggers_note_exit(&collector->triggers, signal);
	} else if (message.kind == MESSAGE_SIGNAL) {
		process_table_signal(collector->processes, signal);
	} else {
		collector->detach = true;
	}
}

static void watch_relay(struct collector *collector)
{
	collector->relay = collector->plan->url ? relay_connect(collector->plan) : -1;
	poller_watch(collector->poller, collector->relay, TAG_RELAY);
}

static void check_relay(struct collector *collector)
{
	close(collector->relay);
	if (!relay_is_gone(collector->plan))
		return;
	problems_add(
		PROBLEM_RELAY,
		"the relay at %s has gone, so the recording has ended, and the rest of the run is missing; start lttng-relayd, and record again",
		collector->plan->url);
	collector->detach = true;
}

static void handle_event(struct collector *collector, uint32_t tag)
{
	if (tag == TAG_CHANNEL) {
		handle_message(collector);
	} else if (tag == TAG_SIGNAL) {
		problems_add(PROBLEM_TERMINATED,
			     "the collector was told to end, so the rest of the run is missing");
		collector->detach = true;
	} else if (tag == TAG_CONTROL) {
		handle_request(collector);
	} else if (tag == TAG_RELAY) {
		check_relay(collector);
	} else if (tag != TAG_LISTENER) {
		process_table_check_exit(collector->processes, tag);
	}
}

static void report_lost_session(void)
{
	problems_add(
		PROBLEM_SESSION,
		"LTTng's session ended before the program did, or was stopped, so what followed is missing; check lttng-sessiond, and record again");
}

static void check_session(const Plan *plan)
{
	if (!plan->pids && !emit_is_enabled())
		report_lost_session();
	if (emit_has_skipped())
		problems_add(
			PROBLEM_CONSUMER,
			"LTTng's consumer daemon was stuck, and events were dropped; check it and the %s",
			plan->url ? "relay" : "disk");
}

static void check_disk(struct collector *collector)
{
	if (collector->disk &&
	    !disk_monitor_check(collector->disk, process_table_bytes_emitted(collector->processes)))
		collector->detach = true;
}

static void accept_new_images(struct collector *collector)
{
	struct new_image new_image;

	while (listener_next(collector->listener, &new_image))
		process_table_add_image(collector->processes, &new_image);
}

static bool is_done(struct collector *collector)
{
	if (!collector->program_ended)
		return collector->detach;
	/*
	 * A child connects before it lets its parent's image finish, so no process is overlooked.
	 */
	accept_new_images(collector);

	unsigned running = process_table_count_running(collector->processes);

	if (running && clock_monotonic_ns() >= collector->next_notice) {
		g_autofree char *count = g_strdup_printf("%u", running);

		protocol_send(CHANNEL, MESSAGE_WAITING, count);
		collector->next_notice = clock_monotonic_ns() + NS_PER_S;
	}
	return collector->detach || !running;
}

static void collect(struct collector *collector)
{
	uint64_t next_pass = 0;

	while (!is_done(collector)) {
		struct epoll_event events[EVENTS_MAX];
		uint64_t now = clock_monotonic_ns();
		int timeout_ms = next_pass > now ? (next_pass - now - 1) / NS_PER_MS + 1 : 0;
		int count = epoll_wait(collector->poller, events, EVENTS_MAX, timeout_ms);

		accept_new_images(collector);
		for (int i = 0; i < count; i++)
			handle_event(collector, events[i].data.u32);
		now = clock_monotonic_ns();
		if (now >= next_pass)
			next_pass = now + (piece_writer_delays_drain(collector->piece_writer)
						   ? NS_PER_MS
						   : process_table_drain(collector->processes));
		check_session(collector->plan);
		check_disk(collector);
		if (collector->detach)
			break;
		triggers_check(&collector->triggers, false);
		piece_writer_update(collector->piece_writer);
	}
}

static bool start(struct collector *collector, GError **error)
{
	const Plan *plan = collector->plan;
	enum clock_source clock = choose_clock();

	limits_raise();
	poller_watch(collector->poller, CHANNEL, TAG_CHANNEL);
	watch_signals(collector->poller);
	collector->listener = listener_new(collector->poller, clock, error);
	if (!collector->listener || !check_kernel(error))
		return false;
	collector->disk = plan->folder ? disk_monitor_new(plan, error) : NULL;
	if ((plan->folder && !collector->disk) || !session_start(plan, error) ||
	    !wait_until_enabled(plan, error))
		return false;

	Triggers *triggers = &collector->triggers;

	triggers->stalls = stalls_new(plan->wait_limit_ns);
	collector->processes = triggers->processes =
		process_table_new(collector->poller, clock, plan, triggers->stalls);
	collector->piece_writer = triggers->piece_writer =
		piece_writer_new(plan, collector->processes, collector->disk);
	collector->control = plan->folder ? control_listen(plan->folder) : -1;
	poller_watch(collector->poller, collector->control, TAG_CONTROL);
	watch_relay(collector);
	return true;
}

static void finish(struct collector *collector)
{
	const Plan *plan = collector->plan;
	g_autoptr(GError) error = NULL;

	if (collector->program_ended)
		problems_stop_printing();
	listener_close(collector->listener);
	accept_new_images(collector);
	triggers_check(&collector->triggers, true);
	/* By now, a folder of that name may belong to another recording. */
	if (plan->folder && disk_monitor_has_folder(collector->disk))
		control_close(collector->control, plan->folder);
	collector->images = process_table_images_seen(collector->processes);
	collector->gaps = process_table_finish(collector->processes);
	if (!piece_writer_stop(collector->piece_writer))
		report_lost_session();
	check_session(plan);
	/* A relay that has gone is the cause of whatever else went wrong. */
	if (!session_end(plan, &error))
		problems_add(plan->url ? PROBLEM_RELAY : PROBLEM_DAEMON, "%s", error->message);
	if (collector->disk)
		disk_monitor_verify(collector->disk);
	piece_writer_free(collector->piece_writer);
	stalls_free(collector->triggers.stalls);
}

/* Returns whether all went well. */
static bool send_result(const struct collector *collector)
{
	const Plan *plan = collector->plan;
	g_autofree char *problem = problems_describe();
	g_autofree char *count = g_strdup_printf("%u", collector->images);

	/*
	 * With --max-size, the events that report a gap may have been removed, so the gap counts as
	 * a problem.
	 */
	if (problem || (plan_rotates(plan) && plan->disk_bytes))
		problems_append_text(&problem, collector->gaps);
	if (collector->gaps && !problem)
		protocol_send(CHANNEL, MESSAGE_GAPS, collector->gaps);
	protocol_send(CHANNEL, problem ? MESSAGE_FAILED : MESSAGE_DONE, problem ? problem : count);
	return !problem;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	Plan plan = { 0 };

	if (argc != 3 || !plan_parse(argv[1], &plan)) {
		fputs("weft-collector is part of 'weft record', and is not run by hand\n", stderr);
		return 2;
	}

	notice_redirect(COLLECTOR_NOTICE_FD);

	struct collector collector = { &plan,
				       { .plan = &plan, .weft = argv[2] },
				       epoll_create1(EPOLL_CLOEXEC),
				       .control = -1 };

	bool succeeded = safe_path_pin_folder(&plan.folder, &error) && start(&collector, &error);

	if (succeeded) {
		protocol_send(CHANNEL, MESSAGE_READY, listener_handover(collector.listener));
		collect(&collector);
		finish(&collector);
		succeeded = send_result(&collector);
	} else {
		session_end(&plan, NULL);
		protocol_send(CHANNEL, MESSAGE_FAILED, error->message);
	}
	/* Skip liblttng-ust's destructors, which could wait for ever for a daemon that is stuck. */
	_exit(succeeded ? 0 : 1);
}
