#include "cli/record/daemon.h"

#include <lttng/lttng.h>

/* For a daemon that somebody else is starting. */
#define RIVAL_LIMIT_US (10 * G_USEC_PER_SEC)

struct request {
	Plan plan;
	DaemonStep *step;
	int result;
	GAsyncQueue *answers;
};

static void *serve(void *data)
{
	struct request *request = data;

	request->result = request->step(&request->plan);
	g_async_queue_push(request->answers, request);
	return NULL;
}

int daemon_ask_within(int limit_s, DaemonStep *step, const Plan *plan)
{
	/*
	 * liblttng-ctl has one socket for the whole process. A request that is stuck gives up its
	 * turn, so that the next still reaches the daemon's queue.
	 */
	static GMutex turn;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turn);
	struct request *request = g_new0(struct request, 1);
	g_autofree char *text = plan_format(plan);

	plan_parse(text, &request->plan);
	request->step = step;
	request->answers = g_async_queue_new();

	g_autoptr(GThread) thread = g_thread_new("weft-session", serve, request);

	/* The request is left to a thread that is stuck with it. */
	if (!g_async_queue_timeout_pop(request->answers, (guint64)limit_s * G_USEC_PER_SEC))
		return -LTTNG_ERR_NR;
	g_thread_join(g_steal_pointer(&thread));

	int result = request->result;

	g_async_queue_unref(request->answers);
	plan_clear(&request->plan);
	g_free(request);
	return result;
}

const char *daemon_explain(int result)
{
	if (result == -LTTNG_ERR_NR)
		return "LTTng's daemons did not answer within " G_STRINGIFY(
			DAEMON_STEP_LIMIT_S) " s";
	if (result == -LTTNG_ERR_NO_USTCONSUMERD)
		return "LTTng's consumer daemon is gone; restart lttng-sessiond";
	return lttng_strerror(result);
}

static int find_daemon(const Plan *plan)
{
	(void)plan;
	return lttng_session_daemon_alive();
}

static bool await_daemon(gint64 limit_us)
{
	gint64 deadline = g_get_monotonic_time() + limit_us;

	while (lttng_session_daemon_alive() != 1) {
		if (g_get_monotonic_time() >= deadline)
			return false;
		g_usleep(DAEMON_POLL_US);
	}
	return true;
}

static bool start_daemon(GError **error)
{
	const char *chosen = g_getenv("LTTNG_SESSIOND_PATH");
	g_autofree char *path = g_find_program_in_path(chosen ? chosen : "lttng-sessiond");

	if (!path)
		return fail(error,
			    "cannot find %s%s; install LTTng's daemons (Debian: lttng-tools)",
			    chosen ? "lttng-sessiond at LTTNG_SESSIOND_PATH="
				   : "lttng-sessiond in PATH",
			    chosen ? chosen : "");

	g_auto(GStrv) environment = g_get_environ();
	g_autofree char *complaint = NULL;
	char *argv[] = { path, "--daemonize", NULL };

	environment = g_environ_unsetenv(environment, "LD_PRELOAD");
	environment = g_environ_unsetenv(environment, "LTTNG_UST_ALLOW_BLOCKING");
	if (!g_spawn_sync(NULL, argv, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
			  &complaint, NULL, error))
		return false;

	/* Ours gives way if somebody else's is starting at the same moment. */
	bool gave_way = strstr(complaint, "already running");

	if (await_daemon(gave_way ? RIVAL_LIMIT_US : 0))
		return true;
	g_strdelimit(g_strstrip(complaint), "\n", ' ');
	return fail(
		error,
		"%s did not start%s%s; it needs LTTNG_HOME, or else HOME, to be a writable folder "
		"with a path of at most 77 bytes",
		path, *complaint ? ": " : "", complaint);
}

bool daemon_ensure(GError **error)
{
	int found = daemon_ask(find_daemon, &(Plan){ .session = "" });

	if (found == -LTTNG_ERR_NR)
		return fail(error, "%s", daemon_explain(found));
	return found == 1 || start_daemon(error);
}
