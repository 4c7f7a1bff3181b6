#include "cli/record/signal-probe.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Somebody may stop the probe while weft goes on running. */
#define REPLY_TIMEOUT_S 2

static _Noreturn void run_probe(int channel)
{
	int number;

	/* With this name, `pkill weft` misses the probe and is not taken for a group's signal. */
	prctl(PR_SET_NAME, "group-witness");
	dup2(channel, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (recv(STDIN_FILENO, &number, sizeof number, 0) == sizeof number) {
		sigset_t only;

		sigemptyset(&only);
		sigaddset(&only, number);

		/* The kernel signals a group's newest members first, so ours has arrived by now. */
		bool received = sigtimedwait(&only, NULL, &(struct timespec){ 0 }) == number;

		send(STDIN_FILENO, &received, sizeof received, MSG_NOSIGNAL);
	}
	_exit(0);
}

void signal_probe_start(struct signal_probe *probe)
{
	struct timeval timeout = { .tv_sec = REPLY_TIMEOUT_S };
	int ends[2];

	*probe = (struct signal_probe){ .channel = -1 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return;
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
	*probe = (struct signal_probe){ fork(), ends[0] };
	if (probe->pid == 0)
		run_probe(ends[1]);
	close(ends[1]);
}

void signal_probe_stop(struct signal_probe *probe)
{
	if (probe->pid > 0) {
		kill(probe->pid, SIGKILL);
		waitpid(probe->pid, NULL, 0);
	}
	if (probe->channel >= 0)
		close(probe->channel);
	*probe = (struct signal_probe){ .channel = -1 };
}

bool signal_probe_received(struct signal_probe *probe, int number)
{
	bool received = false;

	if (send(probe->channel, &number, sizeof number, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(probe->channel, &received, sizeof received, 0)) <= 0)
		signal_probe_stop(probe);
	return received;
}
