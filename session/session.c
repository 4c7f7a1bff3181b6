#include "session/session.h"

#include <lttng/lttng.h>

#include "config.h"
#include "session/channel.h"
#include "session/tracker.h"
#include "weft/clock.h"

/* How long a drop-in gets to begin an epoch. It wakes at once, but the machine may be busy. */
#define EPOCH_DELAY_US 100000

/* This is false only if this process has started a session that the user made. */
static bool was_running = true;

/*
 * By this time, LTTng's timer has fetched the metadata. A session is not stopped earlier, because
 * LTTng would then fetch the metadata itself and sleep for 200 ms.
 */
static gint64 metadata_due_us;

static struct lttng_session_descriptor *create_descriptor(const Plan *plan)
{
	if (plan_streams(plan))
		return lttng_session_descriptor_network_create(plan->session, plan->url, NULL);
	if (plan->flight_bytes)
		return lttng_session_descriptor_snapshot_create(plan->session);
	return lttng_session_descriptor_local_create(plan->session, plan->folder);
}

static bool is_relay_address(const char *url)
{
	struct lttng_snapshot_output *output = lttng_snapshot_output_create();
	bool is_valid = output && lttng_snapshot_output_set_network_url(url, output) == 0;

	lttng_snapshot_output_destroy(output);
	return is_valid;
}

static int start(const Plan *plan)
{
	if (plan->url && plan->flight_bytes && !is_relay_address(plan->url))
		return -LTTNG_ERR_URL_EXIST;

	struct lttng_session_descriptor *descriptor = create_descriptor(plan);

	if (!descriptor)
		return plan_streams(plan) ? -LTTNG_ERR_URL_EXIST : -LTTNG_ERR_INVALID;

#ifdef HAVE_LTTNG_SESSION_DESCRIPTOR_SET_TRACE_FORMAT
	/* The default is CTF 2, which babeltrace 2.0 and relays before LTTng 2.15 refuse. */
	lttng_session_descriptor_set_trace_format(descriptor, LTTNG_TRACE_FORMAT_CTF_1_8);
#endif

	int code = lttng_create_session_ext(descriptor);
	int result = code == LTTNG_OK ? channel_create(plan) : -code;

	lttng_session_descriptor_destroy(descriptor);
	if (result >= 0)
		result = tracker_start(plan);
	return result < 0 ? result : channel_start(plan);
}

static bool join_user_session(const Plan *plan, GError **error)
{
	int result = daemon_call(channel_join, plan);

	was_running = result < 0;
	if (result == -LTTNG_ERR_SESS_NOT_FOUND)
		return fail(error,
			    "there is no LTTng session named '%s'; make it with 'lttng create'",
			    plan->session);
	return result >= 0 || result == -LTTNG_ERR_TRACE_ALREADY_STARTED ||
	       fail(error,
		    "cannot add weft's events to the session '%s': %s; enable 'weft:*' there yourself, before it starts",
		    plan->session, daemon_strerror(result));
}

bool session_start(const Plan *plan, GError **error)
{
	if (plan->is_user_session)
		return join_user_session(plan, error);

	int result = daemon_call(start, plan);

	metadata_due_us = g_get_monotonic_time() + channel_metadata_interval_us(plan);
	if (result == -LTTNG_ERR_URL_EXIST)
		return fail(
			error,
			"LTTng cannot use the address %s; it takes net://HOST[:CONTROL-PORT[:DATA-PORT]]",
			plan->url);
	if (result < 0 && plan_streams(plan))
		return fail(error, "cannot stream to %s: %s; is lttng-relayd running there?",
			    plan->url, daemon_strerror(result));
	return result >= 0 ||
	       fail(error, "cannot start an LTTng session: %s", daemon_strerror(result));
}

/* This polls for the pending data itself, because liblttng-ctl would sleep 200 ms at a time. */
static int stop(const Plan *plan)
{
	gint64 deadline = g_get_monotonic_time() + (DAEMON_CALL_TIMEOUT_S - 0.5) * G_USEC_PER_SEC;
	int result = lttng_stop_tracing_no_wait(plan->session);

	if (result < 0 && result != -LTTNG_ERR_TRACE_ALREADY_STOPPED)
		return result;
	while ((result = lttng_data_pending(plan->session)) > 0) {
		if (g_get_monotonic_time() > deadline)
			return -LTTNG_ERR_NR;
		g_usleep(DAEMON_POLL_US);
	}
	return result == 0 && !plan->is_user_session ? channel_check(plan) : result;
}

/*
 * This waits for the destruction in two cases. LTTng moves the last chunk of a rotated session
 * then, and a reader must not run into that. And with a relay, only a failure to close that chunk
 * reveals that the relay has gone.
 */
static int destroy(const Plan *plan)
{
	struct lttng_destruction_handle *handle = NULL;

	if (!plan_rotates(plan) && !plan_streams(plan))
		return lttng_destroy_session_no_wait(plan->session);

	enum lttng_error_code code = lttng_destroy_session_ext(plan->session, &handle);

	if (code == LTTNG_OK && lttng_destruction_handle_wait_for_completion(handle, -1) ==
					LTTNG_DESTRUCTION_HANDLE_STATUS_COMPLETED)
		lttng_destruction_handle_get_result(handle, &code);
	lttng_destruction_handle_destroy(handle);
	return code == LTTNG_OK ? 0 : -(int)code;
}

bool session_end(const Plan *plan, GError **error)
{
	if (plan->is_user_session && was_running)
		return true;

	gint64 early_us = metadata_due_us - g_get_monotonic_time();

	if (early_us > 0)
		g_usleep(early_us);

	int stopped = daemon_call(stop, plan);

	if (stopped == -LTTNG_ERR_SESS_NOT_FOUND)
		return true;

	int destroyed = plan->is_user_session ? 0 : daemon_call(destroy, plan);

	if (destroyed == -LTTNG_ERR_NR && plan_streams(plan))
		return fail(error,
			    "the relay at %s does not answer; once it does, run: lttng destroy %s",
			    plan->url, plan->session);
	if (destroyed == -LTTNG_ERR_NR)
		return fail(error, "%s; once they do, run: lttng destroy %s",
			    daemon_strerror(destroyed), plan->session);
	if (plan_streams(plan) && (destroyed < 0 || stopped < 0))
		return fail(error, "the relay at %s has gone, or did not take all of it (%s)",
			    plan->url, daemon_strerror(stopped < 0 ? stopped : destroyed));
	return stopped >= 0 || fail(error, "%s", daemon_strerror(stopped));
}

static int regenerate_statedump(const Plan *plan)
{
	return lttng_regenerate_statedump(plan->session);
}

bool session_begin_epoch(const Plan *plan)
{
	if (daemon_call(regenerate_statedump, plan) < 0)
		return false;
	g_usleep(EPOCH_DELAY_US);
	return true;
}

static int rotate(const Plan *plan)
{
	struct lttng_rotation_handle *handle = NULL;
	int result = lttng_rotate_session(plan->session, NULL, &handle);

	lttng_rotation_handle_destroy(handle);
	return result;
}

enum rotation session_rotate(const Plan *plan)
{
	int result = daemon_call(rotate, plan);

	if (result == -LTTNG_ERR_ROTATION_PENDING || result == -LTTNG_ERR_NR)
		return ROTATION_REFUSED;
	return result >= 0 ? ROTATION_DONE : ROTATION_FAILED;
}

static int pause_tracing(const Plan *plan)
{
	return lttng_stop_tracing_no_wait(plan->session);
}

static int resume_tracing(const Plan *plan)
{
	return lttng_start_tracing(plan->session);
}

bool session_end_packets(const Plan *plan, uint64_t *time)
{
	int paused = daemon_call(pause_tracing, plan);

	*time = clock_monotonic_ns();
	/* A daemon that has not answered yet will still stop the session. */
	return (paused >= 0 || paused == -LTTNG_ERR_NR) && daemon_call(resume_tracing, plan) >= 0 &&
	       paused >= 0;
}

void session_suspend(const Plan *plan)
{
	daemon_call(pause_tracing, plan);
}

bool session_resume(const Plan *plan)
{
	/* The old session goes although this fails, as its last chunk cannot be closed. */
	daemon_call(tracker_remember, plan);
	daemon_call(destroy, plan);
	return session_start(plan, NULL);
}

static int snapshot(const Plan *plan)
{
	struct lttng_snapshot_output *output = lttng_snapshot_output_create();
	int result = output ? lttng_snapshot_output_set_local_path(plan->folder, output)
			    : -LTTNG_ERR_NOMEM;

	if (result >= 0)
		result = lttng_snapshot_record(plan->session, output, 1);
	lttng_snapshot_output_destroy(output);
	return result;
}

bool session_snapshot(const Plan *plan, const char *folder, GError **error)
{
	int result =
		daemon_call_within(DAEMON_SNAPSHOT_TIMEOUT_S, snapshot,
				   &(Plan){ .session = plan->session, .folder = (char *)folder });

	return result >= 0 ||
	       fail(error, "LTTng cannot copy its buffers: %s", daemon_strerror(result));
}

static int send_snapshot(const Plan *plan)
{
	struct lttng_snapshot_output *output = lttng_snapshot_output_create();
	int result = output ? lttng_snapshot_output_set_network_url(plan->url, output)
			    : -LTTNG_ERR_NOMEM;

	if (result >= 0)
		result = lttng_snapshot_output_set_name(plan->folder, output);
	if (result >= 0)
		result = lttng_snapshot_record(plan->session, output, 1);
	lttng_snapshot_output_destroy(output);
	return result;
}

bool session_send_snapshot(const Plan *plan, const char *name, GError **error)
{
	int result = daemon_call_within(
		DAEMON_SNAPSHOT_TIMEOUT_S, send_snapshot,
		&(Plan){ .session = plan->session, .url = plan->url, .folder = (char *)name });

	return result >= 0 || fail(error, "LTTng failed: %s", daemon_strerror(result));
}
