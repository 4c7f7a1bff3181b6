#include "os/cleanup-process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/fork.h"

struct cleaner {
	pid_t pid;
	int channel;
};

static void await_cleaner(G_GNUC_UNUSED int status, void *pointer)
{
	struct cleaner *cleaner = pointer;

	shutdown(cleaner->channel, SHUT_WR);
	waitpid(cleaner->pid, NULL, 0);
	g_free(cleaner);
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

	struct cleaner *cleaner = g_new(struct cleaner, 1);

	*cleaner = (struct cleaner){ pid, channel };
	on_exit(await_cleaner, cleaner);
	return channel;
}

bool cleanup_process_await_request(void)
{
	char request;

	return TEMP_FAILURE_RETRY(read(STDIN_FILENO, &request, 1)) == 1;
}
