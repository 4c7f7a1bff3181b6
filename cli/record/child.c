#include "cli/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int interrupt_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

void child_init(struct child *child)
{
	/* If SIGCHLD stayed ignored, the kernel would reap our children and drop their statuses. */
	*child = (struct child){ .ignores_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN };

	/*
	 * Fill each closed standard stream, so that none of weft's files gets its number. These
	 * close on exec, so the program still finds the stream closed.
	 */
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
		if (fcntl(stream, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
	}
}

sigset_t child_interrupt_signals(void)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(interrupt_signals); i++)
		sigaddset(&set, interrupt_signals[i]);
	/* SIGHUP is ignored under nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
		sigdelset(&set, SIGHUP);
	return set;
}

/* Closes weft's copies of the streams, so that a pipe ends as soon as the program closes it. */
static void release_streams(void)
{
	int null_device = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(null_device, STDIN_FILENO);
	dup2(null_device, STDOUT_FILENO);
	close(null_device);
}

bool child_start(struct child *child, const char *path, char **argv, char **environment,
		 GError **error)
{
	sigset_t all;
	sigset_t before;
	int errno_pipe[2];
	int failure = 0;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	signal_probe_start(&child->signal_probe);
	child->signals = signalfd(-1, &all, SFD_CLOEXEC);
	if (child->signals < 0 || pipe2(errno_pipe, O_CLOEXEC) != 0 || (child->pid = fork()) < 0)
		return fail(error, "cannot start %s: %s", path, g_strerror(errno));

	if (child->pid == 0) {
		if (child->ignores_sigchld)
			signal(SIGCHLD, SIG_IGN);
		sigprocmask(SIG_SETMASK, &before, NULL);
		execvpe(path, argv, environment);
		failure = errno;
		_exit(write(errno_pipe[1], &failure, sizeof failure) < 0);
	}
	close(errno_pipe[1]);
	if (read(errno_pipe[0], &failure, sizeof failure) > 0)
		waitpid(child->pid, NULL, 0);
	close(errno_pipe[0]);
	if (failure)
		return fail_as(error, ERROR_CANNOT_EXECUTE, "cannot run %s: %s", path,
			       failure == ENOENT ? "its dynamic linker is missing"
						 : g_strerror(failure));
	release_streams();
	return true;
}

static bool is_stop_signal(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/*
 * A stop signal and SIGCONT cancel each other while they are pending, so the signal probe may have
 * lost the earlier of the two.
 */
static bool is_superseded(int number)
{
	sigset_t pending;

	sigpending(&pending);
	if (number == SIGCONT)
		return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) ||
		       sigismember(&pending, SIGTTOU);
	return is_stop_signal(number) && sigismember(&pending, SIGCONT);
}

static bool should_forward(struct child *child, const struct signalfd_siginfo *signal)
{
	int number = signal->ssi_signo;
	pid_t sender = signal->ssi_pid;

	if (number == SIGCHLD)
		return false;

	bool to_group = signal_probe_received(&child->signal_probe, number);

	if (sender == child->pid || sender == getpid() || is_superseded(number))
		return false;
	/* Some programs, such as timeout, move to a group of their own, and so miss the signal. */
	return !to_group || getpgid(child->pid) != getpgrp();
}

static void take_default_action(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

bool child_wait(struct child *child, int watched)
{
	struct pollfd sources[] = { { child->signals, POLLIN, 0 }, { watched, POLLIN, 0 } };
	sigset_t interrupts = child_interrupt_signals();
	struct signalfd_siginfo signal;

	for (;;) {
		if (poll(sources, G_N_ELEMENTS(sources), -1) > 0 && !sources[0].revents)
			return false;
		if (read(child->signals, &signal, sizeof signal) != sizeof signal)
			return true;

		int number = signal.ssi_signo;

		if (should_forward(child, &signal))
			kill(child->pid, number);
		child->interrupted |= sigismember(&interrupts, number);
		if (is_stop_signal(number))
			child->stop_signal = number;
		if (waitpid(child->pid, &child->status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
			if (WIFEXITED(child->status) || WIFSIGNALED(child->status))
				return true;
			child->stopped = WIFSTOPPED(child->status);
			if (child->stopped && is_stop_signal(WSTOPSIG(child->status)))
				child->stop_signal = WSTOPSIG(child->status);
		}
		/*
		 * The shell watches weft and not the program, so weft stops when job control has
		 * stopped the program. It does not follow a stop by a debugger.
		 */
		if (child->stopped && child->stop_signal) {
			take_default_action(child->stop_signal);
			child->stop_signal = 0;
			child->stopped = false;
		}
	}
}

int child_take_signal(struct child *child)
{
	sigset_t interrupts = child_interrupt_signals();
	struct signalfd_siginfo signal;

	if (read(child->signals, &signal, sizeof signal) != sizeof signal)
		return CHILD_STOP_WAITING;

	int number = signal.ssi_signo;
	pid_t sender = signal.ssi_pid;

	if (number == SIGCHLD || number == SIGCONT || is_stop_signal(number))
		return 0;

	/*
	 * Forward only what was sent to weft alone. A daemon has left the terminal and the process
	 * group in order not to get their signals.
	 */
	bool is_for_program = !signal_probe_received(&child->signal_probe, number) &&
			      signal.ssi_code != SI_KERNEL && sender != getpid() &&
			      sender != child->pid;

	if (sigismember(&interrupts, number) && (number != SIGHUP || !is_for_program))
		return CHILD_STOP_WAITING;
	return is_for_program ? number : 0;
}

int child_pass_on_status(const struct child *child)
{
	if (WIFEXITED(child->status))
		return WEXITSTATUS(child->status);
	/* A core dump of weft would overwrite the program's. */
	prctl(PR_SET_DUMPABLE, 0);
	take_default_action(WTERMSIG(child->status));
	return 128 + WTERMSIG(child->status);
}
