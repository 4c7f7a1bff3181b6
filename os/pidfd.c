#include "os/pidfd.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The collector keeps this many for connections from new processes, for LTTng and for the trace. */
#define SPARE_DESCRIPTORS 32

int pidfd_of(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

bool pidfd_leaves_room(int descriptor, int count)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
	       (rlim_t)descriptor + (rlim_t)count < limit.rlim_cur;
}

int pidfd_open_if_room(pid_t pid)
{
	int pidfd = pidfd_of(pid);

	if (pidfd < 0 || pidfd_leaves_room(pidfd, SPARE_DESCRIPTORS))
		return pidfd;
	close(pidfd);
	return -1;
}

static bool is_ready(int pidfd)
{
	return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) > 0;
}

bool pidfd_has_ended(int pidfd, pid_t pid)
{
	if (pidfd >= 0)
		return is_ready(pidfd);
	pidfd = pidfd_of(pid);
	/* EINVAL and ENOENT mean that the number does not belong to a process any more. */
	if (pidfd < 0)
		return errno == ESRCH || errno == EINVAL || errno == ENOENT;

	bool ended = is_ready(pidfd);

	close(pidfd);
	return ended;
}

void pidfd_signal(int pidfd, pid_t pid, int number)
{
	if (pidfd >= 0)
		syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0);
	else if (!pidfd_has_ended(-1, pid))
		kill(pid, number);
}
