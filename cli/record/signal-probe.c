#include "cli/record/signal-probe.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* It can be stopped while weft is not. */
#define ANSWER_LIMIT_S 2

static _Noreturn void answer_questions(int channel)
{
	int number;

	/* Whoever signals every process named weft does not mean the group. */
	prctl(PR_SET_NAME, "group-witness");
	dup2(channel, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (recv(STDIN_FILENO, &number, sizeof number, 0) == sizeof number) {
		sigset_t only;

		sigemptyset(&only);
		sigaddset(&only, number);

		/* The kernel signals a group's youngest members first, so it is here by now. */
		bool seen = sigtimedwait(&only, NULL, &(struct timespec){ 0 }) == number;

		send(STDIN_FILENO, &seen, sizeof seen, MSG_NOSIGNAL);
	}
	_exit(0);
}

void signal_probe_start(struct signal_probe *signal_probe)
{
	struct timeval limit = { .tv_sec = ANSWER_LIMIT_S };
	int ends[2];

	*signal_probe = (struct signal_probe){ .channel = -1 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return;
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
	*signal_probe = (struct signal_probe){ fork(), ends[0] };
	if (signal_probe->pid == 0)
		answer_questions(ends[1]);
	close(ends[1]);
}

void signal_probe_stop(struct signal_probe *signal_probe)
{
	if (signal_probe->pid > 0) {
		kill(signal_probe->pid, SIGKILL);
		waitpid(signal_probe->pid, NULL, 0);
	}
	if (signal_probe->channel >= 0)
		close(signal_probe->channel);
	*signal_probe = (struct signal_probe){ .channel = -1 };
}

bool signal_probe_received(struct signal_probe *signal_probe, int number)
{
	bool seen = false;

	if (send(signal_probe->channel, &number, sizeof number, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(signal_probe->channel, &seen, sizeof seen, 0)) <= 0)
		signal_probe_stop(signal_probe);
	return seen;
}
