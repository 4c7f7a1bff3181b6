#include "cli/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int interrupts[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

void child_init(struct child *child)
{
	/* The kernel would reap our children for us, and their statuses with them. */
	*child = (struct child){ .ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN };

	/* Or a file of ours would take a closed stream's place. The program finds it closed. */
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
		if (fcntl(stream, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
	}
}

sigset_t child_interrupt_signals(void)
{
	struct sigaction hang_up;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(interrupts); i++)
		sigaddset(&set, interrupts[i]);
	/* As under nohup. */
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler == SIG_IGN)
		sigdelset(&set, SIGHUP);
	return set;
}

/* A pipe reaches its end when the program closes it, not when weft does. */
static void let_go_of_streams(void)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	close(nothing);
}

bool child_start(struct child *child, const char *path, char **argv, char **environment,
		 GError **error)
{
	sigset_t all;
	sigset_t before;
	int verdict[2];
	int failure = 0;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	signal_probe_start(&child->signal_probe);
	child->signals = signalfd(-1, &all, SFD_CLOEXEC);
	if (child->signals < 0 || pipe2(verdict, O_CLOEXEC) != 0 || (child->pid = fork()) < 0)
		return fail(error, "cannot start %s: %s", path, g_strerror(errno));

	if (child->pid == 0) {
		if (child->ignored_children)
			signal(SIGCHLD, SIG_IGN);
		sigprocmask(SIG_SETMASK, &before, NULL);
		execvpe(path, argv, environment);
		failure = errno;
		_exit(write(verdict[1], &failure, sizeof failure) < 0);
	}
	close(verdict[1]);
	if (read(verdict[0], &failure, sizeof failure) > 0)
		waitpid(child->pid, NULL, 0);
	close(verdict[0]);
	if (failure)
		return fail_as(error, ERROR_CANNOT_EXECUTE, "cannot run %s: %s", path,
			       failure == ENOENT ? "its dynamic linker is missing"
						 : g_strerror(failure));
	let_go_of_streams();
	return true;
}

static bool is_suspending(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* Stopping and continuing cancel each other, so the witness may have lost the earlier one. */
static bool is_superseded(int number)
{
	sigset_t pending;

	sigpending(&pending);
	if (number == SIGCONT)
		return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) ||
		       sigismember(&pending, SIGTTOU);
	return is_suspending(number) && sigismember(&pending, SIGCONT);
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
	/* Some programs, such as timeout, leave for a group of their own. */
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
	sigset_t ending = child_interrupt_signals();
	struct signalfd_siginfo signal;

	for (;;) {
		if (poll(sources, G_N_ELEMENTS(sources), -1) > 0 && !sources[0].revents)
			return false;
		if (read(child->signals, &signal, sizeof signal) != sizeof signal)
			return true;

		int number = signal.ssi_signo;

		if (should_forward(child, &signal))
			kill(child->pid, number);
		child->interrupted |= sigismember(&ending, number);
		if (is_suspending(number))
			child->suspending = number;
		if (waitpid(child->pid, &child->status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
			if (WIFEXITED(child->status) || WIFSIGNALED(child->status))
				return true;
			child->stopped = WIFSTOPPED(child->status);
			if (child->stopped && is_suspending(WSTOPSIG(child->status)))
				child->suspending = WSTOPSIG(child->status);
		}
		/* The shell watches us, not the program. A debugger's stop is not its business. */
		if (child->stopped && child->suspending) {
			take_default_action(child->suspending);
			child->suspending = 0;
			child->stopped = false;
		}
	}
}

int child_take_signal(struct child *child)
{
	sigset_t ending = child_interrupt_signals();
	struct signalfd_siginfo signal;

	if (read(child->signals, &signal, sizeof signal) != sizeof signal)
		return CHILD_STOP_WAITING;

	int number = signal.ssi_signo;
	pid_t sender = signal.ssi_pid;

	if (number == SIGCHLD || number == SIGCONT || is_suspending(number))
		return 0;

	/* A daemon has left the terminal and the group so as not to get what is sent to those. */
	bool is_for_program = !signal_probe_received(&child->signal_probe, number) &&
			      signal.ssi_code != SI_KERNEL && sender != getpid() &&
			      sender != child->pid;

	if (sigismember(&ending, number) && (number != SIGHUP || !is_for_program))
		return CHILD_STOP_WAITING;
	return is_for_program ? number : 0;
}

void child_finish(struct child *child)
{
	signal_probe_stop(&child->signal_probe);
}

int child_pass_on_status(const struct child *child)
{
	if (WIFEXITED(child->status))
		return WEXITSTATUS(child->status);
	/* A core of ours would replace the program's. */
	prctl(PR_SET_DUMPABLE, 0);
	take_default_action(WTERMSIG(child->status));
	return 128 + WTERMSIG(child->status);
}
