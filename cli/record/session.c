#include "cli/record/session.h"

#include <lttng/lttng.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "probes/emit.h"

#define CHANNEL "weft"
#define POLL_US 2000
#define DAEMON_RACE_LIMIT_US (2 * G_USEC_PER_SEC)

/* A writer that finds the buffers full sleeps 100 ms, so their size limits the throughput. */
#define BUFFERS_SIZE (64 << 20)
#define SUBBUFFERS 8
#define SUBBUFFER_SIZE_MIN (64 << 10)

/* What is on disk if LTTng's daemons are killed is at most this old. */
#define FLUSH_INTERVAL_US G_USEC_PER_SEC

/* Without a timer, the metadata is written only at the end, and no event can be read until then. */
#define METADATA_INTERVAL_US (G_USEC_PER_SEC / 4)

struct request {
	char *name;
	char *folder;
	int (*step)(const struct request *request);
	int result;
	GAsyncQueue *answers;
};

static void *serve(void *data)
{
	struct request *request = data;

	request->result = request->step(request);
	g_async_queue_push(request->answers, request);
	return NULL;
}

/* Returns an LTTng error code, negated, or -LTTNG_ERR_NR if the deadline passes. */
static int ask(int (*step)(const struct request *), const char *name, const char *folder)
{
	struct request *request = g_new(struct request, 1);

	*request =
		(struct request){ g_strdup(name), g_strdup(folder), step, 0, g_async_queue_new() };

	g_autoptr(GThread) thread = g_thread_new("weft-session", serve, request);

	/* The request is left to a thread that is stuck with it. */
	if (!g_async_queue_timeout_pop(request->answers, SESSION_STEP_LIMIT_S * G_USEC_PER_SEC))
		return -LTTNG_ERR_NR;
	g_thread_join(g_steal_pointer(&thread));

	int result = request->result;

	g_async_queue_unref(request->answers);
	g_free(request->name);
	g_free(request->folder);
	g_free(request);
	return result;
}

static const char *explain(int result)
{
	if (result == -LTTNG_ERR_NR)
		return "LTTng's daemons did not answer within " G_STRINGIFY(
			SESSION_STEP_LIMIT_S) " s";
	if (result == -LTTNG_ERR_NO_USTCONSUMERD)
		return "LTTng's consumer daemon is gone; restart lttng-sessiond";
	return lttng_strerror(result);
}

static int find_daemon(const struct request *request)
{
	(void)request;
	return lttng_session_daemon_alive();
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
	for (gint64 limit = g_get_monotonic_time() + DAEMON_RACE_LIMIT_US;
	     g_get_monotonic_time() < limit; g_usleep(POLL_US)) {
		if (lttng_session_daemon_alive() == 1)
			return true;
	}
	g_strdelimit(g_strstrip(complaint), "\n", ' ');
	return fail(
		error,
		"%s did not start%s%s; it needs LTTNG_HOME, or else HOME, to be a writable folder "
		"with a path of at most 77 bytes",
		path, *complaint ? ": " : "", complaint);
}

bool session_ensure_daemon(GError **error)
{
	int found = ask(find_daemon, NULL, NULL);

	if (found == -LTTNG_ERR_NR)
		return fail(error, "%s", explain(found));
	return found == 1 || start_daemon(error);
}

/* Each CPU has its own buffers, in /dev/shm, which is small in a container. */
static uint64_t subbuffer_size(void)
{
	uint64_t total = BUFFERS_SIZE;
	struct statvfs shared;

	if (statvfs("/dev/shm", &shared) == 0)
		total = MIN(total, (uint64_t)shared.f_bavail * shared.f_frsize / 4);

	uint64_t share = total / SUBBUFFERS / sysconf(_SC_NPROCESSORS_CONF);

	return 1ULL << g_bit_nth_msf(MAX(share, SUBBUFFER_SIZE_MIN), -1);
}

static int configure_metadata(struct lttng_handle *handle, struct lttng_domain *domain)
{
	struct lttng_channel *channel = lttng_channel_create(domain);

	if (!channel)
		return -LTTNG_ERR_NOMEM;
	g_strlcpy(channel->name, "metadata", sizeof channel->name);
	channel->attr.subbuf_size = sysconf(_SC_PAGESIZE);
	channel->attr.num_subbuf = 2;
	channel->attr.switch_timer_interval = METADATA_INTERVAL_US;

	int result = lttng_enable_channel(handle, channel);

	lttng_channel_destroy(channel);
	return result;
}

static int enable_events(const char *name)
{
	struct lttng_domain domain = { .type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID };
	struct lttng_handle *handle = lttng_create_handle(name, &domain);
	struct lttng_channel *channel = lttng_channel_create(&domain);
	struct lttng_event *event = lttng_event_create();
	int result = -LTTNG_ERR_NOMEM;

	if (handle && channel && event) {
		g_strlcpy(channel->name, CHANNEL, sizeof channel->name);
		channel->enabled = 1;
		channel->attr.overwrite = 0;
		channel->attr.subbuf_size = subbuffer_size();
		channel->attr.num_subbuf = SUBBUFFERS;
		channel->attr.switch_timer_interval = FLUSH_INTERVAL_US;
		lttng_channel_set_blocking_timeout(channel, EMIT_BLOCKING_LIMIT_NS / NS_PER_US);
		g_strlcpy(event->name, "weft:*", sizeof event->name);
		event->type = LTTNG_EVENT_TRACEPOINT;
		event->loglevel_type = LTTNG_EVENT_LOGLEVEL_ALL;
		event->loglevel = -1;

		result = configure_metadata(handle, &domain);
		if (result >= 0)
			result = lttng_enable_channel(handle, channel);
		if (result >= 0)
			result = lttng_enable_event(handle, event, CHANNEL);
	}
	lttng_event_destroy(event);
	lttng_channel_destroy(channel);
	lttng_destroy_handle(handle);
	return result;
}

/* Every process of the recording speaks through the collector, so one pid keeps others out. */
static int track_only_self(const char *name)
{
	struct lttng_process_attr_tracker_handle *tracker = NULL;
	int code = lttng_session_get_tracker_handle(
		name, LTTNG_DOMAIN_UST, LTTNG_PROCESS_ATTR_VIRTUAL_PROCESS_ID, &tracker);

	if (code != LTTNG_OK)
		return -code;

	bool tracked = lttng_process_attr_tracker_handle_set_tracking_policy(
			       tracker, LTTNG_TRACKING_POLICY_INCLUDE_SET) == 0 &&
		       lttng_process_attr_virtual_process_id_tracker_handle_add_pid(tracker,
										    getpid()) == 0;

	lttng_process_attr_tracker_handle_destroy(tracker);
	return tracked ? 0 : -LTTNG_ERR_UNK;
}

static int start(const struct request *request)
{
	struct lttng_session_descriptor *descriptor =
		lttng_session_descriptor_local_create(request->name, request->folder);

	if (!descriptor)
		return -LTTNG_ERR_INVALID;

	int code = lttng_create_session_ext(descriptor);
	int result = code == LTTNG_OK ? enable_events(request->name) : -code;

	lttng_session_descriptor_destroy(descriptor);
	if (result >= 0)
		result = track_only_self(request->name);
	return result < 0 ? result : lttng_start_tracing(request->name);
}

bool session_start(const char *name, const char *folder, GError **error)
{
	int result = ask(start, name, folder);

	return result >= 0 || fail(error, "cannot start an LTTng session: %s", explain(result));
}

/* Stopping succeeds without a consumer. This asks it for a channel's counters, and does not. */
static bool consumer_is_gone(const char *name)
{
	struct lttng_domain domain = { .type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID };
	struct lttng_handle *handle = lttng_create_handle(name, &domain);
	struct lttng_channel *channels = NULL;
	int result = lttng_list_channels(handle, &channels);

	free(channels);
	lttng_destroy_handle(handle);
	return result < 0;
}

/* liblttng-ctl's own waiting sleeps 200 ms at a time. */
static int stop(const struct request *request)
{
	gint64 limit = g_get_monotonic_time() + (SESSION_STEP_LIMIT_S - 0.5) * G_USEC_PER_SEC;
	int result = lttng_stop_tracing_no_wait(request->name);

	if (result < 0 && result != -LTTNG_ERR_TRACE_ALREADY_STOPPED)
		return result;
	while ((result = lttng_data_pending(request->name)) > 0) {
		if (g_get_monotonic_time() > limit)
			return -LTTNG_ERR_NR;
		g_usleep(POLL_US);
	}
	return result == 0 && consumer_is_gone(request->name) ? -LTTNG_ERR_NO_USTCONSUMERD : result;
}

static int destroy(const struct request *request)
{
	return lttng_destroy_session_no_wait(request->name);
}

bool session_end(const char *name, GError **error)
{
	int stopped = ask(stop, name, NULL);

	if (stopped == -LTTNG_ERR_SESS_NOT_FOUND)
		return true;

	int destroyed = ask(destroy, name, NULL);

	if (destroyed == -LTTNG_ERR_NR)
		return fail(error, "%s; once they do, run: lttng destroy %s", explain(destroyed),
			    name);
	return stopped >= 0 || fail(error, "%s", explain(stopped));
}
