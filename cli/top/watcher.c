#include "cli/top/watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/record/child.h"
#include "cli/top/message.h"
#include "cli/top/modes.h"
#include "cli/top/reader.h"
#include "os/file-tree.h"
#include "os/fork.h"
#include "os/notice.h"
#include "os/pidfd.h"
#include "session/channel.h"
#include "session/control.h"
#include "session/session.h"
#include "weft/clock.h"

/* The range of sizes for each CPU's buffer. */
#define BUFFER_SIZE_MAX (8 << 20)
#define BUFFER_SIZE_MIN (1 << 20)

#define STARTING_POLL_NS (10 * NS_PER_MS)

/* A session is new for this long. After that a frame is sent even if no epoch has begun. */
#define NEW_SESSION_NS (5 * NS_PER_S)

/* A new session sends no frame for a shorter span, because its rates would mean little. */
#define FIRST_SPAN_NS (200 * NS_PER_MS)

/* A watcher that takes longer than this to stop is killed. */
#define STOP_LIMIT_MS 2000

struct state {
	WatchTarget *watch;
	int channel;
	int signals;
	char *sources;          /* The pids that emit the events, as the recording listed them. */
	GStrv default_disabled; /* The events to disable if no other session sets the modes. */
	Reader reader;
	uint64_t session_start_ns; /* When the session started, or 0 if there is none. */
	bool frame_requested;
	TextOptions style;
};

/* Accepts requests for frames meanwhile. Returns false once it is time to exit. */
static bool wait_until(struct state *state, uint64_t deadline)
{
	struct pollfd sources[] = { { state->channel, POLLIN, 0 }, { state->signals, POLLIN, 0 } };

	for (;;) {
		uint64_t left = deadline - MIN(deadline, clock_monotonic_ns());
		struct timespec limit = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };

		if (ppoll(sources, G_N_ELEMENTS(sources), &limit, NULL) == 0)
			return true;
		if (sources[1].revents ||
		    recv(state->channel, &state->style, sizeof state->style, MSG_WAITALL) <= 0)
			return false;
		state->frame_requested = true;
	}
}

/* LTTng's buffer sizes must be powers of two. */
static bool choose_buffer_size(Plan *plan, GError **error)
{
	uint64_t size = channel_buffer_budget();

	plan->flight_bytes =
		1ULL << g_bit_nth_msf(CLAMP(size, BUFFER_SIZE_MIN, BUFFER_SIZE_MAX), -1);
	return plan->flight_bytes * channel_cpu_count() < channel_free_memory() ||
	       fail(error, "/dev/shm has no room for 1 MiB of buffers for each CPU");
}

/* Starts the session, or restarts it if the modes of the processes' other sessions changed. */
static bool update_session(struct state *state, GError **error)
{
	Plan *plan = &state->watch->plan;
	g_auto(GStrv) disabled = modes_disabled_events(plan->pids, state->reader.scratch);

	if (!disabled)
		disabled = g_strdupv(state->default_disabled);
	if (state->session_start_ns &&
	    g_strv_equal((const char *const *)disabled, (const char *const *)plan->excluded))
		return true;
	if (state->session_start_ns && !session_end(plan, error))
		return false;
	g_strfreev(plan->excluded);
	plan->excluded = g_steal_pointer(&disabled);
	state->session_start_ns = clock_monotonic_ns();
	return choose_buffer_size(plan, error) && session_start(plan, error);
}

/* A different answer means that the recording has ended, or that another has replaced it. */
static bool is_recording(const struct state *state)
{
	g_autofree char *sources = control_request(state->watch->folder, MESSAGE_LIST_PIDS, NULL);

	return g_strcmp0(sources, state->sources) == 0;
}

/*
 * The snapshots alone do not show every user: LTTng still files a process under root if it gave up
 * root after it started.
 */
static void collect_users(const WatchTarget *watch, Users *users)
{
	g_autoptr(GArray) pids = watch->targets ? targets_list(watch->targets) : NULL;
	Credentials user;

	if (watch->folder)
		users_read(users, watch->folder);
	for (unsigned i = 0; pids && i < pids->len; i++) {
		if (credentials_of_process(g_array_index(pids, pid_t, i), &user))
			users_add(users, &user);
	}
}

static bool send_frame(struct state *state, GError **error)
{
	const WatchTarget *watch = state->watch;
	bool is_new = clock_monotonic_ns() < state->session_start_ns + NEW_SESSION_NS;
	uint64_t min_span_ns = is_new ? MIN(watch->span_ns / 2, FIRST_SPAN_NS) : 0;

	if (credentials_are_root())
		collect_users(watch, state->reader.users);

	g_autofree char *panes = reader_read(&state->reader, &state->style, min_span_ns, error);

	if (panes && *panes) {
		top_message_send(state->channel, WATCHER_FRAME, panes);
		state->frame_requested = false;
	}
	return panes;
}

static bool find_sources(struct state *state, GError **error)
{
	WatchTarget *watch = state->watch;

	while (!(state->sources = control_request(watch->folder, MESSAGE_LIST_PIDS,
						  watch->is_starting ? NULL : error))) {
		if (!watch->is_starting ||
		    !wait_until(state, clock_monotonic_ns() + STARTING_POLL_NS))
			return false;
	}
	watch->plan.pids = g_strsplit(state->sources, " ", -1);
	return true;
}

/* Runs on a thread of its own, and ends the watcher when all watched processes have exited. */
static void *exit_with_targets(void *targets)
{
	targets_watch(targets, 0, NULL, NULL);
	kill(getpid(), SIGTERM);
	return NULL;
}

static void refresh_until_end(struct state *state, GError **error)
{
	WatchTarget *watch = state->watch;

	if ((watch->folder && !find_sources(state, error)) || !update_session(state, error))
		return;
	if (watch->targets)
		g_thread_unref(g_thread_new("targets", exit_with_targets, watch->targets));
	top_message_send(state->channel, WATCHER_STARTED, "");
	for (uint64_t next = clock_monotonic_ns() + MIN(watch->interval_ns, NS_PER_S);
	     wait_until(state, next);) {
		uint64_t start_ns = clock_monotonic_ns();

		if (watch->targets)
			targets_follow(watch->targets, &watch->plan);

		/* A recording never changes its modes. */
		bool keep_going =
			watch->folder ? is_recording(state) : update_session(state, error);

		if (!keep_going || (state->frame_requested && !send_frame(state, error)))
			return;

		/* Sleep for at least half of the time, however long the reading takes. */
		uint64_t elapsed_ns = clock_monotonic_ns() - start_ns;

		next = start_ns + MAX(watch->interval_ns, 2 * elapsed_ns);
	}
}

static _Noreturn void run(WatchTarget *watch, int channel, const char *folder)
{
	sigset_t interrupts = child_interrupt_signals();
	struct state state = {
		.watch = watch,
		.channel = channel,
		.signals = signalfd(-1, &interrupts, SFD_CLOEXEC),
		.default_disabled =
			watch->plan.excluded ? g_strdupv(watch->plan.excluded) : g_new0(char *, 1),
		.reader = { .plan = &watch->plan,
			    .scratch = g_build_filename(folder, "lent", "scratch", NULL),
			    .users = users_new(),
			    .span_ns = watch->span_ns,
			    .selection = &watch->selection },
	};
	int dev_null = open("/dev/null", O_RDWR);
	g_autoptr(GError) error = NULL;

	/* Leave the terminal, so that Ctrl-C and Ctrl-Z miss us and we cannot write to it. */
	setsid();
	prctl(PR_SET_NAME, "weft-watcher");
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		dup2(dev_null, stream);
	sigaddset(&interrupts, SIGPIPE);
	sigprocmask(SIG_SETMASK, &interrupts, NULL);

	refresh_until_end(&state, &error);
	reader_stop(&state.reader);
	top_message_send(channel, error ? WATCHER_FAILED : WATCHER_ENDED,
			 error ? error->message : "");

	bool ended = !state.session_start_ns || session_end(&watch->plan, NULL);

	file_tree_remove(folder);
	_exit(!ended);
}

bool watcher_start(Watcher *watcher, WatchTarget *watch, GError **error)
{
	g_autofree char *folder = g_dir_make_tmp(TOP_SESSION_PREFIX "XXXXXX", error);

	if (!folder)
		return false;
	watch->plan.session =
		g_strdup_printf(TOP_SESSION_PREFIX "%d-%08x", getpid(), g_random_int());
	/* LTTng takes only an absolute path, without "..". */
	*watcher =
		(Watcher){ .plan = &watch->plan, .folder = g_canonicalize_filename(folder, NULL) };
	watcher->pid = fork_with_socket(&watcher->channel, error);
	if (watcher->pid < 0) {
		file_tree_remove(folder);
		return false;
	}
	if (watcher->pid == 0)
		run(watch, watcher->channel, watcher->folder);
	return true;
}

void watcher_request_frame(const Watcher *watcher, const TextOptions *style)
{
	send(watcher->channel, style, sizeof *style, MSG_NOSIGNAL | MSG_DONTWAIT);
}

WatcherEvent watcher_receive(const Watcher *watcher, char **text)
{
	WatcherEvent event = top_message_receive(watcher->channel, text);

	if (event)
		return event;
	g_free(*text);
	*text = g_strdup("the process that keeps the view's session died");
	return WATCHER_FAILED;
}

void watcher_stop(Watcher *watcher)
{
	g_autoptr(GError) error = NULL;
	int status = -1;

	if (watcher->pid <= 0)
		return;

	struct pollfd end = { pidfd_of(watcher->pid), POLLIN, 0 };

	close(watcher->channel);
	if (poll(&end, 1, STOP_LIMIT_MS) <= 0)
		kill(watcher->pid, SIGKILL);
	close(end.fd);
	waitpid(watcher->pid, &status, 0);
	if (status != 0 && !session_end(watcher->plan, &error))
		notice_print("%s", error->message);
	file_tree_remove(watcher->folder);
	g_free(watcher->folder);
	*watcher = (Watcher){ .channel = -1 };
}
