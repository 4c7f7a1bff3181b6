#include "os/cleanup-process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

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

void cleaner_close_all_but(int kept, int last_standard)
{
	for (int descriptor = last_standard + 1; descriptor < kept; descriptor++)
		close(descriptor);
	closefrom(MAX(kept, last_standard) + 1);
}

int cleaner_start(void (*serve)(void *data), void *data, int kept, GError **error)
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
	if (pid == 0) {
		setsid();
		dup2(ends[1], STDIN_FILENO);
		cleaner_close_all_but(kept, STDIN_FILENO);
		serve(data);
		_exit(0);
	}

	struct cleaner *cleaner = g_new(struct cleaner, 1);

	*cleaner = (struct cleaner){ pid, ends[0] };
	close(ends[1]);
	on_exit(await_cleaner, cleaner);
	return ends[0];
}

bool cleaner_await_request(void)
{
	char request;

	return TEMP_FAILURE_RETRY(read(STDIN_FILENO, &request, 1)) == 1;
}
