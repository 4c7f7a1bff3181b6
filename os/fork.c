#include "os/fork.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

pid_t fork_with_socket(int *channel, GError **error)
{
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (pid < 0) {
		g_set_error(error, WEFT_ERROR, ERROR_FAILED, "cannot start a process: %s",
			    g_strerror(errno));
		close(ends[0]);
		close(ends[1]);
		return -1;
	}
	*channel = ends[pid == 0];
	close(ends[pid != 0]);
	return pid;
}

void fork_close_inherited(int kept, int last_standard)
{
	for (int descriptor = last_standard + 1; descriptor < kept; descriptor++)
		close(descriptor);
	closefrom(MAX(kept, last_standard) + 1);
}
