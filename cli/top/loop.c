#include "cli/top/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/options/console.h"
#include "cli/record/child.h"
#include "cli/top/terminal.h"
#include "cli/top/view.h"
#include "os/notice.h"

/* How many locks the "locks" page explains in full. */
#define LOCKS_EXPLAINED 50

#define NOTHING_LEFT "there is nothing left to watch"

struct loop {
	Watcher watcher;
	Terminal terminal;
	OutputCapture capture;
	View view;
	struct child recorder; /* `weft record`. Its pid is 0 unless it is running. */
	bool has_program;
	bool watcher_started;
	bool frame_requested;
	bool has_quit;
	int interrupt; /* The signal that closed the view, or 0. */
	unsigned frames_left;
	GError *error;
};

static bool is_open(const struct loop *loop)
{
	return loop->watcher.pid > 0;
}

static void close_view(struct loop *loop)
{
	terminal_leave_screen(&loop->terminal);
	output_capture_pass_through(&loop->capture);
	watcher_stop(&loop->watcher);
	if (loop->recorder.pid && !loop->has_program)
		kill(loop->recorder.pid, SIGTERM);
}

static void quit(struct loop *loop)
{
	if (loop->recorder.pid)
		kill(loop->recorder.pid, SIGTERM);
	loop->has_quit = true;
	close_view(loop);
}

static void redraw(struct loop *loop)
{
	if (!is_open(loop) || !loop->watcher_started)
		return;
	terminal_enter_screen(&loop->terminal);
	if (loop->terminal.on_screen)
		view_draw(&loop->view);
}

static void request_frame(struct loop *loop)
{
	if (!is_open(loop) || loop->frame_requested || loop->view.is_paused)
		return;

	TextOptions style = console_style();

	style.top = LOCKS_EXPLAINED;
	loop->view.colour = style.colour;
	loop->frame_requested = true;
	watcher_request_frame(&loop->watcher, &style);
}

static void show_frame(struct loop *loop, const char *panes)
{
	loop->frame_requested = false;
	if (loop->view.is_paused)
		return;
	view_set_frame(&loop->view, panes);
	if (loop->terminal.keyboard < 0 && !view_print(&loop->view)) {
		if (errno != EPIPE)
			g_set_error(&loop->error, WEFT_ERROR, ERROR_FAILED,
				    "cannot write the output: %s", g_strerror(errno));
		quit(loop);
	} else if (loop->frames_left && --loop->frames_left == 0) {
		quit(loop);
	}
}

static void on_watcher_event(struct loop *loop)
{
	g_autofree char *text = NULL;
	WatcherEvent event = watcher_receive(&loop->watcher, &text);

	loop->watcher_started = true;
	if (event == WATCHER_FRAME)
		show_frame(loop, text);
	else if (event != WATCHER_STARTED)
		close_view(loop);

	if (event == WATCHER_FAILED && loop->has_program)
		notice_print("%s; the program goes on without the view", text);
	else if (event == WATCHER_FAILED)
		g_set_error(&loop->error, WEFT_ERROR, ERROR_FAILED, "%s", text);
	else if (event == WATCHER_ENDED && !loop->has_program)
		notice_print(NOTHING_LEFT);
	redraw(loop);
}

static void on_keys(struct loop *loop)
{
	char keys[256] = { 0 };
	ssize_t size = read(loop->terminal.keyboard, keys, sizeof keys - 1);

	/* The terminal is gone. */
	if (size == 0 || (size < 0 && errno != EAGAIN))
		close_view(loop);
	for (const char *rest = keys; *rest && is_open(loop);) {
		int key = terminal_parse_key(&rest);

		if (key == 'q')
			quit(loop);
		else
			view_handle_key(&loop->view, key);
	}
	redraw(loop);
}

/* All signals are blocked, so SIGTSTP has to be let through for the process to stop. */
static void suspend(struct loop *loop)
{
	sigset_t tstp;

	terminal_leave_screen(&loop->terminal);
	sigemptyset(&tstp);
	sigaddset(&tstp, SIGTSTP);
	raise(SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &tstp, NULL);
	sigprocmask(SIG_BLOCK, &tstp, NULL);
}

static void on_signal(struct loop *loop)
{
	struct child *recorder = &loop->recorder;
	sigset_t interrupts = child_interrupt_signals();
	struct signalfd_siginfo signal;

	if (read(recorder->signals, &signal, sizeof signal) != sizeof signal)
		return;

	int number = (int)signal.ssi_signo;

	if (number == SIGCHLD) {
		if (recorder->pid && waitpid(recorder->pid, &recorder->status, WNOHANG) > 0) {
			bool is_news = is_open(loop) && !loop->has_program && !recorder->status;

			recorder->pid = 0;
			close_view(loop);
			if (is_news)
				notice_print(NOTHING_LEFT);
		}
		return;
	}
	/* A signal that was sent to the whole process group has reached the program already. */
	if (recorder->pid && !signal_probe_received(&recorder->signal_probe, number) &&
	    (pid_t)signal.ssi_pid != getpid())
		kill(recorder->pid, number);
	if (sigismember(&interrupts, number)) {
		loop->interrupt = number;
		close_view(loop);
	} else if (number == SIGTSTP) {
		suspend(loop);
	} else if (number == SIGWINCH) {
		output_capture_resize(&loop->capture);
	}
	redraw(loop);
}

/*
 * Chooses the program's standard streams. The view always needs standard output for itself. In
 * full-screen mode it also needs the keyboard, and the program's output is captured.
 */
static bool choose_streams(struct loop *loop, int *streams, GError **error)
{
	streams[STDOUT_FILENO] = STDERR_FILENO;
	if (loop->terminal.keyboard < 0)
		return true;
	streams[STDOUT_FILENO] = output_capture_open(&loop->capture, error);
	if (isatty(STDERR_FILENO))
		streams[STDERR_FILENO] = streams[STDOUT_FILENO];
	if (isatty(STDIN_FILENO))
		streams[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	loop->view.capture = &loop->capture;
	return streams[STDOUT_FILENO] >= 0;
}

static bool start_recorder(struct loop *loop, char **arguments, const sigset_t *mask,
			   GError **error)
{
	int streams[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };

	if (!choose_streams(loop, streams, error))
		return false;
	signal_probe_start(&loop->recorder.signal_probe);

	pid_t pid = fork();

	if (pid < 0)
		return fail(error, "cannot start a process: %s", g_strerror(errno));
	if (pid == 0) {
		g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);

		for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
			dup2(streams[stream], stream);
		/* A recording that exists only for the view must not outlive it. */
		if (!loop->has_program)
			prctl(PR_SET_PDEATHSIG, SIGTERM);
		if (loop->recorder.ignores_sigchld)
			signal(SIGCHLD, SIG_IGN);
		sigprocmask(SIG_SETMASK, mask, NULL);
		execv(self ? self : "/proc/self/exe", arguments);
		notice_print("cannot run 'weft record': %s", g_strerror(errno));
		_exit(EXIT_FAILURE);
	}
	loop->recorder.pid = pid;
	for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++) {
		if (streams[stream] > STDERR_FILENO)
			close(streams[stream]);
	}
	/* Drop our copy of standard input, so that a writer notices when the program closes it. */
	close(STDIN_FILENO);
	open("/dev/null", O_RDONLY);
	return true;
}

static void poll_once(struct loop *loop)
{
	request_frame(loop);

	struct pollfd sources[] = {
		{ loop->recorder.signals, POLLIN, 0 },
		{ loop->capture.source, POLLIN, 0 },
		{ loop->terminal.on_screen ? loop->terminal.keyboard : -1, POLLIN, 0 },
		{ is_open(loop) ? loop->watcher.channel : -1, POLLIN, 0 },
	};

	if (poll(sources, G_N_ELEMENTS(sources), -1) <= 0)
		return;
	if (sources[0].revents)
		on_signal(loop);
	if (sources[1].revents && !output_capture_pump(&loop->capture)) {
		close_view(loop);
		notice_print(
			"no room is left in %s for the program's output, so it goes on without the view",
			g_get_tmp_dir());
	}
	if (sources[2].revents && loop->terminal.on_screen)
		on_keys(loop);
	if (sources[3].revents && is_open(loop))
		on_watcher_event(loop);
}

/* Quitting ends the program with SIGTERM, which then counts as success. */
static int pass_on_status(struct loop *loop)
{
	int *status = &loop->recorder.status;

	if (!loop->has_program && (loop->interrupt || !*status))
		*status = W_EXITCODE(0, loop->interrupt);
	else if (loop->has_quit && WIFSIGNALED(*status) && WTERMSIG(*status) == SIGTERM)
		*status = 0;
	return child_pass_on_status(&loop->recorder);
}

int loop_run(WatchTarget *watch, char **record, unsigned frames, GError **error)
{
	struct loop loop = { .capture = OUTPUT_CAPTURE_NONE,
			     .has_program = record && !watch->attaches,
			     .frames_left = frames };
	sigset_t all;
	sigset_t original_mask;

	child_init(&loop.recorder);
	loop.recorder.signal_probe.channel = -1;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &original_mask);
	if (!watcher_start(&loop.watcher, watch, error))
		return 0;
	loop.recorder.signals = signalfd(-1, &all, SFD_CLOEXEC);
	terminal_init(&loop.terminal);
	if (record && !start_recorder(&loop, record, &original_mask, &loop.error))
		close_view(&loop);
	while (is_open(&loop) || loop.recorder.pid)
		poll_once(&loop);
	output_capture_close(&loop.capture);
	signal_probe_stop(&loop.recorder.signal_probe);
	view_clear(&loop.view);
	if (!loop.error)
		return pass_on_status(&loop);
	g_propagate_error(error, loop.error);
	return 0;
}
