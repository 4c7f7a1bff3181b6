/*
 * weft-collector SESSION FOLDER WEFT: the process of `weft record` that holds liblttng-ust, so that
 * the traced program need not. It owns the session, and drains every arena into it.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/collector/protocol.h"
#include "cli/collector/roster.h"
#include "cli/record/session.h"
#include "probes/emit.h"

#define LTTNG_UST_TRACEPOINT_DEFINE
#include "probes/weft.h"

#define CHANNEL STDIN_FILENO
#define EVENTS_MAX 64

/* The data of what is not a process, in the poller. Anything else there is the listener's 0. */
#define TAG_CHANNEL UINT32_MAX
#define TAG_SIGNAL (UINT32_MAX - 1)

/* Background jobs of a script get this long to end before the user is told of them. */
#define FIRST_NOTICE_NS (500 * NS_PER_MS)

#define DEADLOCK_INTERVAL_NS (200 * NS_PER_MS)

struct collector {
	const char *folder;
	const char *weft;
	int poller;
	Listener *listener;
	Roster *roster;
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

static void watch(int poller, int descriptor, uint32_t tag)
{
	epoll_ctl(poller, EPOLL_CTL_ADD, descriptor,
		  &(struct epoll_event){ .events = EPOLLIN, .data.u32 = tag });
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
	watch(poller, signalfd(-1, &signals, SFD_CLOEXEC), TAG_SIGNAL);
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
static bool wait_until_enabled(GError **error)
{
	uint64_t limit = clock_monotonic_ns() + SESSION_STEP_LIMIT_S * NS_PER_S;

	while (!emit_is_enabled()) {
		if (clock_monotonic_ns() > limit)
			return fail(error, "LTTng's daemon did not give the collector its buffers; "
					   "is /dev/shm full?");
		g_usleep(1000);
	}
	return true;
}

static void handle(struct collector *collector, uint32_t tag)
{
	if (tag == TAG_CHANNEL && message_receive(CHANNEL).kind == MESSAGE_PROGRAM_ENDED) {
		collector->program_ended = true;
		collector->next_notice = clock_monotonic_ns() + FIRST_NOTICE_NS;
	} else if (tag == TAG_CHANNEL || tag == TAG_SIGNAL) {
		collector->detach = true;
		collector->signalled |= tag == TAG_SIGNAL;
	} else {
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

/* Naming the threads takes libdw and a while, so `weft report` does it, from the trace so far. */
static void show_deadlocks(const struct collector *collector)
{
	const char *argv[] = { collector->weft,   "report", "deadlocks", "--brief", "-i",
			       collector->folder, NULL };

	g_spawn_async_with_pipes_and_fds(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
					 -1, COLLECTOR_NOTICES, -1, NULL, NULL, 0, NULL, NULL, NULL,
					 NULL, NULL);
}

static void collect(struct collector *collector)
{
	uint64_t next_pass = 0;
	uint64_t next_search = 0;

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
		if (now < next_search)
			continue;
		next_search = now + DEADLOCK_INTERVAL_NS;
		if (roster_finds_deadlock(collector->roster))
			show_deadlocks(collector);
	}
}

static bool record(const char *session, const char *folder, const char *weft, unsigned *images,
		   GError **error)
{
	enum clock_source clock = choose_clock();
	struct collector collector = { .folder = folder,
				       .weft = weft,
				       .poller = epoll_create1(EPOLL_CLOEXEC) };
	g_autoptr(Listener) listener = listener_new(collector.poller, clock, error);

	watch(collector.poller, CHANNEL, TAG_CHANNEL);
	watch_signals(collector.poller);
	if (!listener || !prepare_for_processes(error) || !session_start(session, folder, error) ||
	    !wait_until_enabled(error))
		return false;

	collector.listener = listener;
	collector.roster = roster_new(collector.poller, clock);
	message_send(CHANNEL, MESSAGE_READY, listener_handover(listener));
	collect(&collector);
	*images = roster_images_seen(collector.roster);

	bool lost_session = !emit_is_enabled();

	roster_finish(collector.roster);
	if (lost_session)
		return fail(error, "LTTng's session ended before the program did");
	if (emit_has_skipped())
		return fail(error, "LTTng's consumer daemon was stuck, and events were dropped");
	return !collector.signalled || fail(error, "the collector was told to end");
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	unsigned images = 0;

	if (argc != 4) {
		fputs("weft-collector is part of 'weft record', and is not run by hand\n", stderr);
		return 2;
	}
	record(argv[1], argv[2], argv[3], &images, &error);
	session_end(argv[1], error ? NULL : &error);

	g_autofree char *count = g_strdup_printf("%u", images);

	message_send(CHANNEL, error ? MESSAGE_FAILED : MESSAGE_DONE,
		     error ? error->message : count);
	/* liblttng-ust's destructors take locks that a stuck daemon can keep from them. */
	_exit(error ? 1 : 0);
}
