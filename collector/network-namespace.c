#include "collector/network-namespace.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "os/descriptor.h"

/* The user of a rootless container may enter its network only from inside its user namespace. */
static bool enter(int network)
{
	if (setns(network, CLONE_NEWNET) == 0)
		return true;

	g_auto(Descriptor) owner = ioctl(network, NS_GET_USERNS);

	return owner >= 0 && setns(owner, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0;
}

/* Replaces the descriptor @network with the socket. Returns 0 or an errno value. */
static int make_socket(int network, int type)
{
	g_auto(Descriptor) made = enter(network) ? socket(AF_UNIX, type, 0) : -1;

	return made >= 0 && dup3(made, network, O_CLOEXEC) >= 0 ? 0 : errno;
}

/* There is no way back from a user namespace, so a child that shares our descriptors enters it. */
int network_namespace_socket(pid_t pid, int type)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", pid);
	g_auto(Descriptor) descriptor = open(path, O_RDONLY | O_CLOEXEC);
	long child = descriptor < 0 ? -1 : syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
	int status;

	if (child == 0)
		_exit(make_socket(descriptor, type));
	if (child < 0 || waitpid((pid_t)child, &status, 0) < 0)
		return -1;
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return errno ? -1 : descriptor_steal(&descriptor);
}
