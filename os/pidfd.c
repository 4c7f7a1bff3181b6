#include "os/pidfd.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "os/descriptor.h"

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

	if (pidfd >= 0 && !pidfd_leaves_room(pidfd, SPARE_DESCRIPTORS))
		descriptor_close(&pidfd);
	return pidfd;
}

bool pidfd_has_ended(int pidfd, pid_t pid)
{
	g_auto(Descriptor) opened = pidfd < 0 ? pidfd_of(pid) : -1;
	struct pollfd source = { .fd = MAX(pidfd, opened), .events = POLLIN };

	/* EINVAL and ENOENT mean that the number does not belong to a process any more. */
	if (source.fd < 0)
		return errno == ESRCH || errno == EINVAL || errno == ENOENT;
	return poll(&source, 1, 0) > 0;
}

void pidfd_signal(int pidfd, pid_t pid, int number)
{
	if (pidfd >= 0)
		syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0);
	else if (!pidfd_has_ended(-1, pid))
		kill(pid, number);
}
