/*
 * weft-collector PLAN WEFT: the process of `weft record` that holds liblttng-ust, so that
 * the traced program need not. It owns the session, and drains every arena into it.
 * For processes that have the drop-in, and so drain themselves, it only looks after the session.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/poller.h"
#include "collector/problems.h"
#include "collector/relay.h"
#include "collector/triggers.h"
#include "privileges/safe-path.h"
#include "probes/emit.h"
#include "session/control.h"
#include "session/limits.h"
#include "session/session.h"

#define LTTNG_UST_TRACEPOINT_DEFINE
#include "probes/weft.h"

#define CHANNEL STDIN_FILENO
#define EVENTS_MAX 64

/* Background jobs of a script get this long to end before the user is told of them. */
#define FIRST_NOTICE_NS (500 * NS_PER_MS)

/* For a question to follow its connection. */
#define QUESTION_LIMIT_US 500000

struct collector {
	const Plan *plan;
	Triggers alarms;
	int poller;
	int control;
	int relay;
	DiskMonitor *disk;
	Listener *listener;
	ProcessTable *roster;
	PieceWriter *keeper;
	bool program_ended;
	bool detach;
	uint64_t next_notice;
	unsigned images;
	char *gaps; /* What the trace itself says that it lacks. */
};

static enum clock_source choose_clock(void)
{
	g_autofree char *name = NULL;

	g_file_get_contents("/sys/devices/system/clocksource/clocksource0/current_clocksource",
			    &name, NULL, NULL);
	return g_strcmp0(name, CLOCK_CYCLES_NAME "\n") == 0 ? CLOCK_SOURCE_CYCLES
							    : CLOCK_SOURCE_MONOTONIC;
}

/* Being told to end is a reason to finish the trace and remove the session first. */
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
	int pidfd = syscall(SYS_pidfd_open, getpid(), 0);

	if (pidfd < 0)
		return fail(error, "pidfd_open failed: %s; weft record needs Linux 5.3 or later",
			    g_strerror(errno));
	close(pidfd);
	return true;
}

/* Returns at once, unless the daemon was still starting when liblttng-ust first looked for it. */
static bool wait_until_enabled(const Plan *plan, GError **error)
{
	uint64_t limit = clock_monotonic_ns() + DAEMON_REGISTRATION_TIMEOUT_S * NS_PER_S;

	while (!plan->pids && !emit_is_enabled()) {
		if (clock_monotonic_ns() > limit && plan->is_user_session)
			return fail(
				error,
				"the session '%s' does not take the collector's events; does it track only some processes?",
				plan->session);
		if (clock_monotonic_ns() > limit)
			return fail(error, "LTTng's daemon did not give the collector its buffers; "
					   "is /dev/shm full?");
		g_usleep(1000);
	}
	return true;
}

static void answer_snapshot(const char *name, const char *trouble, void *client)
{
	g_autofree char *text = name ? g_strjoin("\n", name, trouble, NULL) : g_strdup(trouble);

	protocol_send(GPOINTER_TO_INT(client), name ? MESSAGE_DONE : MESSAGE_FAILED, text);
	close(GPOINTER_TO_INT(client));
}

/* The last line of the recording tells of a snapshot that failed, as it does for an alarm's. */
static void finish_request(const char *name, const char *trouble, void *client)
{
	if (!name)
		problems_add(PROBLEM_PIECE, "%s", trouble);
	answer_snapshot(name, trouble, client);
}

static void request_snapshot(const struct collector *collector, int client)
{
	g_autofree char *unrecorded = process_table_describe_unrecorded(collector->roster);

	if (!unrecorded || process_table_has_image(collector->roster)) {
		piece_writer_snapshot(collector->keeper, "request", finish_request,
				      GINT_TO_POINTER(client));
		return;
	}

	g_autofree char *refusal = g_strconcat(
		"no recorded process is running, so a snapshot would hold nothing recent; ",
		unrecorded, NULL);

	answer_snapshot(NULL, refusal, GINT_TO_POINTER(client));
}

static void answer(const struct collector *collector)
{
	const Plan *plan = collector->plan;
	int client = accept4(collector->control, NULL, NULL, SOCK_CLOEXEC);

	if (client < 0)
		return;
	setsockopt(client, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ .tv_usec = QUESTION_LIMIT_US }, sizeof(struct timeval));

	char question = protocol_receive(client).kind;
	g_autofree char *sources =
		plan->pids ? g_strjoinv(" ", plan->pids) : g_strdup_printf("%d", getpid());

	if (question == MESSAGE_SNAPSHOT && plan->flight_bytes) {
		request_snapshot(collector, client);
		return;
	}
	if (question == MESSAGE_LIST_PIDS)
		protocol_send(client, MESSAGE_DONE, sources);
	else
		protocol_send(client, MESSAGE_FAILED,
			      "that recording keeps everything; snapshots need --flight-recorder");
	close(client);
}

static void obey(struct collector *collector)
{
	struct message message = protocol_receive(CHANNEL);
	int signal = (int)strtol(message.text, NULL, 10);

	if (message.kind == MESSAGE_PROGRAM_ENDED) {
		collector->program_ended = true;
		collector->next_notice = clock_monotonic_ns() + FIRST_NOTICE_NS;
		triggers_note_exit(&collector->alarms, signal);
	} else if (message.kind == MESSAGE_TARGET_KILLED) {
		triggers_note_exit(&collector->alarms, signal);
	} else if (message.kind == MESSAGE_SIGNAL) {
		process_table_signal(collector->roster, signal);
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

static void handle(struct collector *collector, uint32_t tag)
{
	if (tag == TAG_CHANNEL) {
		obey(collector);
	} else if (tag == TAG_SIGNAL) {
		problems_add(PROBLEM_TERMINATED,
			     "the collector was told to end, so the rest of the run is missing");
		collector->detach = true;
	} else if (tag == TAG_CONTROL) {
		answer(collector);
	} else if (tag == TAG_RELAY) {
		check_relay(collector);
	} else if (tag != TAG_LISTENER) {
		process_table_check_exit(collector->roster, tag);
	}
}

static void note_lost_session(void)
{
	problems_add(
		PROBLEM_SESSION,
		"LTTng's session ended before the program did, or was stopped, so what followed is missing; check lttng-sessiond, and record again");
}

static void check_session(const Plan *plan)
{
	if (!plan->pids && !emit_is_enabled())
		note_lost_session();
	if (emit_has_skipped())
		problems_add(
			PROBLEM_CONSUMER,
			"LTTng's consumer daemon was stuck, and events were dropped; check it and the %s",
			plan->url ? "relay" : "disk");
}

static void check_disk(struct collector *collector)
{
	if (collector->disk &&
	    !disk_monitor_check(collector->disk, process_table_bytes_emitted(collector->roster)))
		collector->detach = true;
}

static void accept_new_images(struct collector *collector)
{
	struct new_image new_image;

	while (listener_next(collector->listener, &new_image))
		process_table_add_image(collector->roster, &new_image);
}

static bool is_done(struct collector *collector)
{
	if (!collector->program_ended)
		return collector->detach;
	/* A child greets before it lets its parent's image go. */
	accept_new_images(collector);

	unsigned running = process_table_count_running(collector->roster);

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
			handle(collector, events[i].data.u32);
		now = clock_monotonic_ns();
		if (now >= next_pass)
			next_pass = now + (piece_writer_delays_drain(collector->keeper)
						   ? NS_PER_MS
						   : process_table_drain(collector->roster));
		check_session(collector->plan);
		check_disk(collector);
		if (collector->detach)
			break;
		triggers_check(&collector->alarms, false);
		piece_writer_update(collector->keeper);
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

	Triggers *alarms = &collector->alarms;

	alarms->stalls = stalls_new(plan->wait_limit_ns);
	collector->roster = alarms->roster =
		process_table_new(collector->poller, clock, plan, alarms->stalls);
	collector->keeper = alarms->keeper =
		piece_writer_new(plan, collector->roster, collector->disk);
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
	triggers_check(&collector->alarms, true);
	/* The folder of that name may be another recording's by now. */
	if (plan->folder && disk_monitor_has_folder(collector->disk))
		control_close(collector->control, plan->folder);
	collector->images = process_table_images_seen(collector->roster);
	collector->gaps = process_table_finish(collector->roster);
	if (!piece_writer_stop(collector->keeper))
		note_lost_session();
	check_session(plan);
	/* A relay that has gone is the cause of whatever else went wrong. */
	if (!session_end(plan, &error))
		problems_add(plan->url ? PROBLEM_RELAY : PROBLEM_DAEMON, "%s", error->message);
	if (collector->disk)
		disk_monitor_verify(collector->disk);
	piece_writer_free(collector->keeper);
	stalls_free(collector->alarms.stalls);
}

/* Returns whether all went well. */
static bool say_last_word(const struct collector *collector)
{
	const Plan *plan = collector->plan;
	g_autofree char *trouble = problems_describe();
	g_autofree char *count = g_strdup_printf("%u", collector->images);

	/* Where the oldest events are removed, those that tell of a gap may have been. */
	if (trouble || (plan_rotates(plan) && plan->disk_bytes))
		problems_append_text(&trouble, collector->gaps);
	if (collector->gaps && !trouble)
		protocol_send(CHANNEL, MESSAGE_GAPS, collector->gaps);
	protocol_send(CHANNEL, trouble ? MESSAGE_FAILED : MESSAGE_DONE, trouble ? trouble : count);
	return !trouble;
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
		succeeded = say_last_word(&collector);
	} else {
		session_end(&plan, NULL);
		protocol_send(CHANNEL, MESSAGE_FAILED, error->message);
	}
	/* liblttng-ust's destructors take locks that a stuck daemon can keep from them. */
	_exit(succeeded ? 0 : 1);
}
