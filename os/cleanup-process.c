#include "os/cleanup-process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct cleanup {
	pid_t pid;
	int channel;
};

static void await_cleanup(G_GNUC_UNUSED int status, void *pointer)
{
	struct cleanup *cleanup = pointer;

	shutdown(cleanup->channel, SHUT_WR);
	waitpid(cleanup->pid, NULL, 0);
	g_free(cleanup);
}

int cleanup_process_start(void (*serve)(void *data), void *data, int kept, GError **error)
{
	int channel;
	pid_t pid = fork_with_socket(&channel, error);

	if (pid < 0)
		return -1;
	if (pid == 0) {
		setsid();
		dup2(channel, STDIN_FILENO);
		fork_close_inherited(kept, STDIN_FILENO);
		serve(data);
		_exit(0);
	}
	on_exit(await_cleanup,
		g_memdup2(&(struct cleanup){ pid, channel }, sizeof(struct cleanup)));
	return channel;
}

bool cleanup_process_await_request(void)
{
	char request;

	return TEMP_FAILURE_RETRY(read(STDIN_FILENO, &request, 1)) == 1;
}
