/*
 * weft-collector PLAN WEFT: the process of `weft record` that holds liblttng-ust, so that
 * the traced program need not. It owns the session, and drains every arena into it.
 * For processes that have the drop-in, and so drain themselves, it only looks after the session.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/collector/alarms.h"
#include "cli/collector/poller.h"
#include "cli/record/control.h"
#include "cli/record/session.h"
#include "probes/emit.h"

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
	Alarms alarms;
	int poller;
	int control;
	Listener *listener;
	Roster *roster;
	Keeper *keeper;
	bool program_ended;
	bool detach;
	bool signalled;
	uint64_t next_notice;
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

/* Each running process takes a descriptor. */
static bool prepare_for_processes(GError **error)
{
	int pidfd = syscall(SYS_pidfd_open, getpid(), 0);
	struct rlimit limit;

	if (pidfd < 0)
		return fail(error, "pidfd_open failed: %s; weft record needs Linux 5.3 or later",
			    g_strerror(errno));
	close(pidfd);
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	return true;
}

/* Returns at once, unless the daemon was still starting when liblttng-ust first looked for it. */
static bool wait_until_enabled(const Plan *plan, GError **error)
{
	uint64_t limit = clock_monotonic_ns() + DAEMON_REGISTRATION_LIMIT_S * NS_PER_S;

	while (!plan->pids && !emit_is_enabled()) {
		if (clock_monotonic_ns() > limit && plan->is_users)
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

static void answer_snapshot(const char *name, const GError *error, void *client)
{
	message_send(GPOINTER_TO_INT(client), name ? MESSAGE_DONE : MESSAGE_FAILED,
		     name ? name : error->message);
	close(GPOINTER_TO_INT(client));
}

static void answer(const struct collector *collector)
{
	const Plan *plan = collector->plan;
	int client = accept4(collector->control, NULL, NULL, SOCK_CLOEXEC);

	if (client < 0)
		return;
	setsockopt(client, SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ .tv_usec = QUESTION_LIMIT_US }, sizeof(struct timeval));

	char question = message_receive(client).kind;
	g_autofree char *sources =
		plan->pids ? g_strjoinv(" ", plan->pids) : g_strdup_printf("%d", getpid());

	if (question == MESSAGE_SNAPSHOT && plan->flight_bytes) {
		keeper_snapshot(collector->keeper, "request", answer_snapshot,
				GINT_TO_POINTER(client));
		return;
	}
	if (question == MESSAGE_SOURCES)
		message_send(client, MESSAGE_DONE, sources);
	else
		message_send(client, MESSAGE_FAILED,
			     "that recording keeps everything; snapshots need --flight-recorder");
	close(client);
}

static void handle(struct collector *collector, uint32_t tag)
{
	struct message message =
		tag == TAG_CHANNEL ? message_receive(CHANNEL) : (struct message){ 0 };

	if (message.kind == MESSAGE_PROGRAM_ENDED) {
		collector->program_ended = true;
		collector->next_notice = clock_monotonic_ns() + FIRST_NOTICE_NS;
		alarms_note_death(&collector->alarms, (int)strtol(message.text, NULL, 10));
	} else if (tag == TAG_CHANNEL || tag == TAG_SIGNAL) {
		collector->detach = true;
		collector->signalled |= tag == TAG_SIGNAL;
	} else if (tag == TAG_CONTROL) {
		answer(collector);
	} else if (tag != TAG_LISTENER) {
		roster_check(collector->roster, tag);
	}
}

static void admit_newcomers(struct collector *collector)
{
	struct newcomer newcomer;

	while (listener_next(collector->listener, &newcomer))
		roster_admit(collector->roster, &newcomer);
}

static bool is_done(struct collector *collector)
{
	if (!collector->program_ended)
		return collector->detach;
	/* A child greets before it lets its parent's image go. */
	admit_newcomers(collector);

	unsigned running = roster_running(collector->roster);

	if (running && clock_monotonic_ns() >= collector->next_notice) {
		g_autofree char *count = g_strdup_printf("%u", running);

		message_send(CHANNEL, MESSAGE_WAITING, count);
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

		admit_newcomers(collector);
		for (int i = 0; i < count; i++)
			handle(collector, events[i].data.u32);
		now = clock_monotonic_ns();
		if (now >= next_pass)
			next_pass = now + roster_drain(collector->roster);
		alarms_check(&collector->alarms, false);
		keeper_tend(collector->keeper);
	}
}

static bool record(struct collector *collector, unsigned *images, GError **error)
{
	const Plan *plan = collector->plan;
	enum clock_source clock = choose_clock();
	g_autoptr(Listener) listener = listener_new(collector->poller, clock, error);

	poller_watch(collector->poller, CHANNEL, TAG_CHANNEL);
	watch_signals(collector->poller);
	if (!listener || !prepare_for_processes(error) || !session_start(plan, error) ||
	    !wait_until_enabled(plan, error))
		return false;

	collector->listener = listener;
	collector->roster = collector->alarms.roster = roster_new(collector->poller, clock, plan);
	collector->keeper = collector->alarms.keeper = keeper_new(plan, collector->roster);
	collector->control = plan->folder ? control_listen(plan->folder) : -1;
	poller_watch(collector->poller, collector->control, TAG_CONTROL);
	message_send(CHANNEL, MESSAGE_READY, listener_handover(listener));
	collect(collector);
	alarms_check(&collector->alarms, true);
	if (plan->folder)
		control_close(collector->control, plan->folder);
	keeper_stop(collector->keeper);
	*images = roster_images_seen(collector->roster);

	bool lost_session = plan->pids ? !session_renew(plan) : !emit_is_enabled();

	roster_finish(collector->roster);
	if (lost_session)
		return fail(error, "LTTng's session ended before the program did");
	if (emit_has_skipped())
		return fail(error, "LTTng's consumer daemon was stuck, and events were dropped");
	return !collector->signalled || fail(error, "the collector was told to end");
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	Plan plan = { 0 };
	unsigned images = 0;

	if (argc != 3 || !plan_parse(argv[1], &plan)) {
		fputs("weft-collector is part of 'weft record', and is not run by hand\n", stderr);
		return 2;
	}

	struct collector collector = { &plan,
				       { .plan = &plan, .weft = argv[2] },
				       epoll_create1(EPOLL_CLOEXEC),
				       .control = -1 };

	record(&collector, &images, &error);

	GError *ending = NULL;

	/* A relay that has gone is the cause of whatever else went wrong. */
	if (!session_end(&plan, &ending) && (!error || (plan.url && images))) {
		g_clear_error(&error);
		error = g_steal_pointer(&ending);
	}
	g_clear_error(&ending);
	if (collector.keeper)
		keeper_free(collector.keeper);

	g_autofree char *count = g_strdup_printf("%u", images);

	message_send(CHANNEL, error ? MESSAGE_FAILED : MESSAGE_DONE,
		     error ? error->message : count);
	/* liblttng-ust's destructors take locks that a stuck daemon can keep from them. */
	_exit(error ? 1 : 0);
}
