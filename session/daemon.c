#include "session/daemon.h"

#include <lttng/lttng.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "analysis/for-each.h"
#include "os/descendants.h"
#include "os/descriptor.h"
#include "os/pidfd.h"
#include "session/limits.h"

/* How long to wait for a daemon that somebody else is starting. */
#define OTHER_START_TIMEOUT_US (10 * G_USEC_PER_SEC)

#define START_TIMEOUT_US (15 * G_USEC_PER_SEC)

#define PID_FILE "lttng-sessiond.pid"

/* A pidfd for the daemon, if weft has started it under tight limits. */
static int limited_daemon = -1;

struct request {
	Plan plan;
	DaemonCall *call;
	int result;
	GAsyncQueue *results;
};

static void *run_request(void *data)
{
	struct request *request = data;

	request->result = request->call(&request->plan);
	g_async_queue_push(request->results, request);
	return NULL;
}

int daemon_call_within(int timeout_s, DaemonCall *call, const Plan *plan)
{
	/*
	 * liblttng-ctl has one socket for the whole process, so calls must not overlap. A call that
	 * times out releases the mutex anyway, so that the next one still reaches the daemon's
	 * queue.
	 */
	static GMutex one_at_a_time;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&one_at_a_time);
	struct request *request = g_new0(struct request, 1);
	g_autofree char *text = plan_format(plan);

	plan_parse(text, &request->plan);
	request->call = call;
	request->results = g_async_queue_new();

	g_autoptr(GThread) thread = g_thread_new("weft-session", run_request, request);

	/* On a timeout the request is not freed, because the stuck thread still uses it. */
	if (!g_async_queue_timeout_pop(request->results, (guint64)timeout_s * G_USEC_PER_SEC))
		return -LTTNG_ERR_NR;
	g_thread_join(g_steal_pointer(&thread));

	int result = request->result;

	g_async_queue_unref(request->results);
	plan_clear(&request->plan);
	g_free(request);
	return result;
}

const char *daemon_strerror(int result)
{
	if (result == -LTTNG_ERR_NR)
		return "LTTng's daemons did not answer within " G_STRINGIFY(
			DAEMON_CALL_TIMEOUT_S) " s";
	if (result == -LTTNG_ERR_NO_USTCONSUMERD)
		return "LTTng's consumer daemon is gone; restart lttng-sessiond";
	return lttng_strerror(result);
}

static int find_daemon(const Plan *plan G_GNUC_UNUSED)
{
	return lttng_session_daemon_alive();
}

static bool await_daemon(gint64 timeout_us)
{
	gint64 deadline = g_get_monotonic_time() + timeout_us;

	while (lttng_session_daemon_alive() != 1) {
		if (g_get_monotonic_time() >= deadline)
			return false;
		g_usleep(DAEMON_POLL_US);
	}
	return true;
}

/* Returns the path of the pid file of the daemon that liblttng-ctl would reach. */
static char *find_pid_file(void)
{
	const char *home = g_getenv("LTTNG_HOME");
	/* Daemons before 2.14 do not know LTTNG_RUNDIR. */
	g_autofree char *moved = g_build_filename(g_getenv("LTTNG_RUNDIR") ?: "/", PID_FILE, NULL);

	if (g_file_test(moved, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&moved);
	return getuid() == 0 ? g_strdup("/var/run/lttng/" PID_FILE)
			     : g_build_filename(home ?: g_get_home_dir(), ".lttng", PID_FILE, NULL);
}

static int count_sessions(const Plan *plan G_GNUC_UNUSED)
{
	g_autofree struct lttng_session *sessions = NULL;

	return lttng_list_sessions(&sessions);
}

/* Remembers the daemon that has just been started, if its hard limits are too tight. */
static void remember_if_limited(void)
{
	g_autofree char *tight = limits_describe_tight();
	g_autofree char *path = find_pid_file();
	g_autofree char *pid = NULL;

	if (tight && g_file_get_contents(path, &pid, NULL, NULL))
		limited_daemon = pidfd_of((pid_t)strtol(pid, NULL, 10));
}

void daemon_release(void)
{
	struct pollfd end = { .fd = limited_daemon, .events = POLLIN };

	if (limited_daemon < 0)
		return;
	if (daemon_call(count_sessions, &(Plan){ .session = "" }) <= 0) {
		pidfd_signal(limited_daemon, 0, SIGTERM);
		poll(&end, 1, DAEMON_CALL_TIMEOUT_S * 1000);
	}
	descriptor_close(&limited_daemon);
}

static void raise_limits(void *unused G_GNUC_UNUSED)
{
	limits_raise();
}

static void kill_with_descendants(pid_t pid)
{
	g_autoptr(GArray) ancestors = g_array_new(false, false, sizeof pid);
	Descendants *descendants = descendants_new(g_array_append_val(ancestors, pid));
	g_autoptr(GArray) found = descendants_find_new(descendants);

	g_array_append_val(found, pid);
	for_each_element(const pid_t *, each, found)
		kill(*each, SIGKILL);
	descendants_free(descendants);
}

/*
 * Runs lttng-sessiond, and returns what it wrote to standard error. The command exits once the
 * daemon that it forks is ready, but a daemon that fails half-way may hang instead.
 */
static char *run_daemon(char **argv, char **environment, GError **error)
{
	gint64 deadline = g_get_monotonic_time() + START_TIMEOUT_US;
	struct pollfd errors = { .events = POLLIN };
	char part[1024];
	GPid pid;

	if (!g_spawn_async_with_pipes(NULL, argv, environment,
				      G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_DO_NOT_REAP_CHILD,
				      raise_limits, NULL, &pid, NULL, NULL, &errors.fd, error))
		return NULL;

	GString *text = g_string_new(NULL);

	for (ssize_t size = 1; size > 0;) {
		int left_ms = (int)MAX((deadline - g_get_monotonic_time()) / 1000, 0);

		if (TEMP_FAILURE_RETRY(poll(&errors, 1, left_ms)) <= 0) {
			kill_with_descendants(pid);
			g_string_append(text, " it hung, and was killed");
			break;
		}
		size = read(errors.fd, part, sizeof part);
		g_string_append_len(text, part, MAX(size, 0));
	}
	close(errors.fd);
	waitpid(pid, NULL, 0);
	return g_string_free(text, false);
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
	if (!limits_check_for_daemon(error))
		return false;

	g_auto(GStrv) environment = g_get_environ();
	char *argv[] = { path, "--daemonize", NULL };

	environment = g_environ_unsetenv(environment, "LD_PRELOAD");
	environment = g_environ_unsetenv(environment, "LTTNG_UST_ALLOW_BLOCKING");

	g_autofree char *messages = run_daemon(argv, environment, error);

	if (!messages)
		return false;

	/* Our daemon exits if somebody else's is starting at the same moment. */
	bool lost_race = strstr(messages, "already running");

	if (await_daemon(lost_race ? OTHER_START_TIMEOUT_US : 0)) {
		if (!lost_race)
			remember_if_limited();
		return true;
	}
	g_strdelimit(g_strstrip(messages), "\n", ' ');

	g_autofree char *tight = limits_describe_tight();

	g_set_error(error, WEFT_ERROR, ERROR_FAILED, "%s did not start%s%s%s", path,
		    *messages ? ": " : "", messages,
		    tight ? ""
			  : "; it needs LTTNG_HOME, or else HOME, to be a writable folder with a "
			    "path of at most 77 bytes");
	limits_explain(error);
	return false;
}

bool daemon_ensure(GError **error)
{
	int found = daemon_call(find_daemon, &(Plan){ .session = "" });

	if (found == -LTTNG_ERR_NR)
		return fail(error, "%s", daemon_strerror(found));
	return found == 1 || start_daemon(error);
}

static bool has_application_socket(const char *paths)
{
	g_autofree char *first = g_strndup(paths, strcspn(paths, ":"));
	g_autoptr(GDir) folder = g_dir_open(first, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (g_str_has_prefix(name, "lttng-ust-sock-"))
			return true;
	}
	return false;
}

/*
 * From LTTng 2.14 on, LTTNG_UST_CTL_PATH and LTTNG_RUNDIR move the daemon's socket for
 * applications, and an application that has LTTNG_UST_APP_PATH looks only there. Earlier versions
 * know none of these variables.
 */
GStrv daemon_set_app_path(GStrv environment)
{
	const char *given = g_getenv("LTTNG_UST_APP_PATH");
	const char *moved = g_getenv("LTTNG_UST_CTL_PATH") ?: g_getenv("LTTNG_RUNDIR");

	if (moved && has_application_socket(moved))
		return g_environ_setenv(environment, "LTTNG_UST_APP_PATH", moved, true);
	if (given && has_application_socket(given))
		return environment;
	return g_environ_unsetenv(environment, "LTTNG_UST_APP_PATH");
}
