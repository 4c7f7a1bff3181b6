#include "cli/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int interrupts[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

void child_init(struct child *child)
{
	/* The kernel would reap our children for us, and their statuses with them. */
	*child = (struct child){ .ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN };
}

static sigset_t interrupt_set(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(interrupts); i++)
		sigaddset(&set, interrupts[i]);
	return set;
}

/* A pipe reaches its end when the program closes it, not when weft does. */
static void let_go_of_streams(void)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++) {
		/* Ours are close-on-exec, and may have these numbers if the streams were closed. */
		if (fcntl(stream, F_GETFD) == 0)
			dup2(nothing, stream);
	}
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

static bool should_forward(const struct child *child, const struct signalfd_siginfo *signal)
{
	if (signal->ssi_signo == SIGCHLD || (pid_t)signal->ssi_pid == child->pid)
		return false;
	/* The terminal signals the whole group, except that only a session's leader gets a hang-up.
	 */
	if (signal->ssi_code > 0)
		return signal->ssi_signo == SIGHUP && getsid(0) == getpid();
	return (pid_t)signal->ssi_pid != getpid();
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

void child_wait(struct child *child)
{
	sigset_t ending = interrupt_set();
	struct signalfd_siginfo signal;
	int suspending = 0;

	while (read(child->signals, &signal, sizeof signal) == sizeof signal) {
		int number = signal.ssi_signo;

		if (should_forward(child, &signal))
			kill(child->pid, number);
		child->interrupted |= sigismember(&ending, number);
		if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
			suspending = number;
		if (waitpid(child->pid, &child->status, WNOHANG | WUNTRACED) <= 0)
			continue;
		if (!WIFSTOPPED(child->status))
			break;
		/* The shell watches us, not the program. A debugger's stop is none of its business.
		 */
		if (suspending)
			take_default_action(suspending);
		suspending = 0;
	}
	signalfd(child->signals, &ending, 0);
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
