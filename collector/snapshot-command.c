#include "collector/snapshot-command.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "os/notice.h"
#include "session/protocol.h"

/* Commands that hang must not pile up. */
#define RUNNING_MAX 16

#define AWAIT_TIMEOUT_S 10
#define AWAIT_STEP_US 5000

static int running;

/* The collector blocks the signals that would end the command. */
static void unblock_signals(void *unused G_GNUC_UNUSED)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void *reap(void *pid)
{
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(GPOINTER_TO_INT(pid), &status, 0));
	if (WIFSIGNALED(status))
		notice_print("the command of --on-snapshot died of signal %d", WTERMSIG(status));
	else if (WEXITSTATUS(status))
		notice_print("the command of --on-snapshot failed with status %d",
			     WEXITSTATUS(status));
	g_atomic_int_add(&running, -1);
	return NULL;
}

/* The folder is an argument of the shell, so no character in its name needs quoting. */
static bool spawn(const char *command, const char *folder, GPid *pid, GError **error)
{
	g_autofree char *line = g_strchomp(g_strdup(command));
	g_autofree char *script = g_strconcat(line, " \"$@\"", NULL);
	g_autofree char *path = realpath(folder, NULL);
	const char *argv[] = { "/bin/sh", "-c", script, "sh", path ?: folder, NULL };
	g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LTTNG_UST_ALLOW_BLOCKING");

	if (g_atomic_int_get(&running) >= RUNNING_MAX)
		return fail(error, "%d earlier ones have not ended", RUNNING_MAX);
	return g_spawn_async_with_pipes_and_fds(NULL, argv, (const char *const *)environment,
						G_SPAWN_DO_NOT_REAP_CHILD, unblock_signals, NULL,
						-1, COLLECTOR_NOTICE_FD, COLLECTOR_NOTICE_FD, NULL,
						NULL, 0, pid, NULL, NULL, NULL, error);
}

void snapshot_command_run(const Plan *plan, const char *folder)
{
	g_autoptr(GError) error = NULL;
	GPid pid;

	if (!plan->on_snapshot)
		return;
	if (!spawn(plan->on_snapshot, folder, &pid, &error)) {
		notice_print("the command of --on-snapshot was not run: %s", error->message);
		return;
	}
	g_atomic_int_inc(&running);
	g_thread_unref(g_thread_new("weft-command", reap, GINT_TO_POINTER(pid)));
}

void snapshot_command_await(void)
{
	gint64 deadline = g_get_monotonic_time() + AWAIT_TIMEOUT_S * G_USEC_PER_SEC;

	while (g_atomic_int_get(&running) && g_get_monotonic_time() < deadline)
		g_usleep(AWAIT_STEP_US);
	if (g_atomic_int_get(&running))
		notice_print(
			"the command of --on-snapshot has not ended after %d s, and is left running",
			AWAIT_TIMEOUT_S);
}
