#include "collector/relay.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "analysis/trace/folder.h"
#include "collector/problems.h"
#include "collector/relay-probe.h"
#include "os/descriptor.h"
#include "probes/weft.h"
#include "session/file-ring.h"
#include "session/session.h"

/* The relay names a session's folder after the second at which it began, so this is the least. */
#define RETRY_INTERVAL_MS 1000

/* The last outage is emitted this often, because a bounded trace loses its older events. */
#define REPEAT_INTERVAL_NS NS_PER_S

struct outage {
	uint64_t began;
	uint64_t ended; /* It is 0 while the outage lasts. */
	uint32_t snapshots;
};

static struct {
	const Plan *plan;
	GThread *watcher;
	int stop_event;

	GMutex lock; /* It protects the next four. */
	struct outage latest;
	unsigned outages;
	uint64_t total_ns;
	uint64_t room; /* The part of --max-size that earlier sessions or snapshots have left. */

	int is_down;
	uint64_t next_repeat;
	unsigned unsent_snapshots;
} relay;

static void emit_outage(const struct outage *outage)
{
	struct origin origin = { .time = outage->ended };

	lttng_ust_tracepoint(weft, outage, &origin, outage->began, outage->snapshots);
}

/* Waits for @descriptor, which may be -1. Returns false if the recording is ending. */
static bool await(int descriptor, int timeout_ms)
{
	struct pollfd sources[] = { { relay.stop_event, POLLIN, 0 }, { descriptor, POLLIN, 0 } };

	TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), timeout_ms));
	return !sources[0].revents;
}

static void begin_outage(void)
{
	g_mutex_lock(&relay.lock);
	relay.latest = (struct outage){ .began = clock_monotonic_ns() };
	relay.outages++;
	relay.room /= 2;
	g_atomic_int_set(&relay.is_down, true);
	g_mutex_unlock(&relay.lock);
	notice_print("the relay at %s has gone; the recording resumes when it is back",
		     relay.plan->url);
	session_suspend(relay.plan);
}

static bool end_outage(void)
{
	uint64_t now = clock_monotonic_ns();
	uint64_t least = file_ring_size_min(relay.plan);
	Plan plan = *relay.plan;

	plan.disk_bytes = plan.disk_bytes ? MAX(relay.room, least) : 0;
	if (!session_resume(&plan))
		return false;
	g_mutex_lock(&relay.lock);
	relay.latest.ended = now;
	relay.total_ns += now - relay.latest.began;
	g_mutex_unlock(&relay.lock);

	g_autofree char *kept = folder_format_size(plan.disk_bytes / 2);

	if (!plan.disk_bytes)
		notice_print("the relay is back, and the recording has resumed");
	else
		notice_print("the relay is back, and the recording has resumed, with %s %s", kept,
			     relay.room < least
				     ? "beyond --max-size; remove its older folders on the relay"
				     : "of --max-size");
	return true;
}

static void *watch(void *first_connection)
{
	g_auto(Descriptor) connection = GPOINTER_TO_INT(first_connection);

	while (await(connection, -1)) {
		begin_outage();
		do {
			descriptor_close(&connection);
			if (!await(-1, RETRY_INTERVAL_MS))
				return NULL;
			connection = relay_probe_connect(relay.plan->url);
		} while (connection < 0 || !end_outage());
	}
	return NULL;
}

void relay_start(const Plan *plan)
{
	relay.plan = plan;
	relay.room = plan->disk_bytes;
	if (!plan->url)
		return;

	int connection = relay_probe_connect(plan->url);

	/* LTTng's daemon may be in another network, and reach a relay that this process cannot. */
	if (connection < 0) {
		notice_print("the relay at %s does not answer, so %s", plan->url,
			     plan->flight_bytes ? "snapshots stay on this disk until it does"
						: "the recording will not resume after an outage");
	} else if (plan->flight_bytes) {
		close(connection);
	} else {
		relay.stop_event = eventfd(0, EFD_CLOEXEC);
		relay.watcher = g_thread_new("weft-relay", watch, GINT_TO_POINTER(connection));
	}
}

void relay_update(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay.lock);

	if (!relay.watcher || !relay.latest.ended)
		return;

	uint64_t now = clock_monotonic_ns();

	if (!relay_is_down() && now < relay.next_repeat)
		return;
	g_atomic_int_set(&relay.is_down, false);
	relay.next_repeat = now + REPEAT_INTERVAL_NS;
	emit_outage(&relay.latest);
}

bool relay_is_down(void)
{
	return g_atomic_int_get(&relay.is_down);
}

uint64_t relay_bytes_kept(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay.lock);
	Plan plan = *relay.plan;

	plan.disk_bytes = relay.room;

	FileRing ring = file_ring_of(&plan);

	return (ring.files - 1) * ring.file_size;
}

static bool send_snapshot(const char *reason, GError **error)
{
	g_auto(Descriptor) connection = relay_probe_connect(relay.plan->url);
	struct outage outage = relay.latest;

	if (connection < 0)
		return fail(error, "the relay does not answer");
	outage.ended = clock_monotonic_ns();
	if (outage.snapshots)
		emit_outage(&outage);
	return session_send_snapshot(relay.plan, reason, error);
}

char *relay_send_snapshot(const char *reason, uint64_t size_max)
{
	const Plan *plan = relay.plan;
	g_autoptr(GError) error = NULL;

	if (!plan->url)
		return NULL;
	if (plan->disk_bytes && size_max > relay.room) {
		g_set_error(&error, WEFT_ERROR, ERROR_FAILED,
			    "the earlier snapshots have used up --max-size there");
	} else if (send_snapshot(reason, &error)) {
		relay.room -= MIN(relay.room, size_max);
		relay.latest.snapshots = 0;
		return NULL;
	}
	if (!relay.latest.snapshots++)
		relay.latest.began = clock_monotonic_ns();
	relay.unsent_snapshots++;
	return g_strdup_printf("it was not sent to %s, as %s", plan->url, error->message);
}

char *relay_stop(void)
{
	if (relay.unsent_snapshots)
		notice_print("snapshots that were not sent to %s: %u", relay.plan->url,
			     relay.unsent_snapshots);
	if (!relay.watcher)
		return NULL;
	eventfd_write(relay.stop_event, 1);
	g_thread_join(relay.watcher);
	relay.next_repeat = 0;
	relay_update();
	if (relay_is_down())
		problems_add(
			PROBLEM_RELAY,
			"the relay at %s has gone, so the last %.0f s of the run are missing; start lttng-relayd, and record again",
			relay.plan->url,
			1 + (double)(clock_monotonic_ns() - relay.latest.began) / NS_PER_S);
	return relay.outages ? g_strdup_printf("the relay was out of reach for %.1f s, in %u %s",
					       (double)relay.total_ns / NS_PER_S, relay.outages,
					       relay.outages == 1 ? "outage" : "outages")
			     : NULL;
}
