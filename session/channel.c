#include "session/channel.h"

#include <lttng/lttng.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "analysis/trace/piece.h"
#include "probes/emit.h"
#include "session/file-ring.h"

/*
 * The application's events have their own channel. They need contexts, must never block, and can
 * stop a buffer if the program dies in the middle of one.
 */
#define APPLICATION_CHANNEL "application"

/* A writer that finds the buffers full sleeps for 100 ms, so their size limits the throughput. */
#define BUFFERS_SIZE (64 << 20)
#define SUBBUFFERS 8
#define SUBBUFFER_SIZE_MIN (64 << 10)

/* Each snapshot closes a sub-buffer however little it holds, so a flight recorder needs many. */
#define FLIGHT_SUBBUFFERS 32

/* If LTTng's daemons are killed, the events of at most this long are lost. */
#define FLUSH_INTERVAL_US G_USEC_PER_SEC

typedef struct lttng_handle Handle;
typedef struct lttng_channel Channel;
typedef struct lttng_event Event;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Handle, lttng_destroy_handle)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Channel, lttng_channel_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Event, lttng_event_destroy)

static struct lttng_domain domain = { .type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID };

long channel_cpu_count(void)
{
	return sysconf(_SC_NPROCESSORS_CONF);
}

uint64_t channel_free_memory(void)
{
	struct statvfs shared;

	return statvfs("/dev/shm", &shared) == 0 ? (uint64_t)shared.f_bavail * shared.f_frsize
						 : UINT64_MAX;
}

uint64_t channel_buffer_budget(void)
{
	uint64_t quarter = channel_free_memory() / 4;

	return MIN(BUFFERS_SIZE, quarter) / channel_cpu_count();
}

static bool has_file_ring(const Plan *plan)
{
	return plan_streams(plan) && plan->disk_bytes;
}

static const char *channel_name(const Plan *plan)
{
	if (plan->url && plan->flight_bytes)
		return PIECE_SNAPSHOT_CHANNEL;
	return has_file_ring(plan) ? PIECE_RING_CHANNEL : "weft";
}

static uint64_t buffer_size(const Plan *plan)
{
	if (plan->flight_bytes)
		return (1ULL << g_bit_storage(plan->flight_bytes - 1)) / (plan->events ? 2 : 1);

	uint64_t share = channel_buffer_budget();

	return 1ULL << g_bit_nth_msf(MAX(share, SUBBUFFERS * SUBBUFFER_SIZE_MIN), -1);
}

/* A chunk grows on the disk by whole sub-buffers, so those must be much smaller than a chunk. */
static uint64_t subbuffer_count(const Plan *plan, uint64_t size)
{
	uint64_t count = plan->flight_bytes ? FLIGHT_SUBBUFFERS : SUBBUFFERS;
	uint64_t file_size =
		has_file_ring(plan) ? file_ring_of(plan).file_size : plan->rotate_bytes / 8;

	while (file_size && size / count > MAX(file_size, SUBBUFFER_SIZE_MIN))
		count *= 2;
	return count;
}

/*
 * A short interval lets a brief recording end sooner. A rotated one may run for days, and gains
 * nothing from the extra wake-ups.
 *
 * LTTng 2.13's consumer daemon deadlocks if a relay dies while this timer is fetching metadata,
 * which takes 200 ms. So a stream has no timer, unless other processes may declare events later.
 */
unsigned channel_metadata_interval_us(const Plan *plan)
{
	if (plan->flight_bytes || (plan_streams(plan) && !plan->pids && !plan->events))
		return 0;
	return plan_rotates(plan) ? G_USEC_PER_SEC / 4 : G_USEC_PER_SEC / 20;
}

static int configure_metadata(Handle *handle, const Plan *plan)
{
	g_autoptr(Channel) channel = lttng_channel_create(&domain);

	if (!channel)
		return -LTTNG_ERR_NOMEM;
	g_strlcpy(channel->name, "metadata", sizeof channel->name);
	channel->attr.subbuf_size = sysconf(_SC_PAGESIZE);
	channel->attr.num_subbuf = 2;
	channel->attr.switch_timer_interval = channel_metadata_interval_us(plan);
	return lttng_enable_channel(handle, channel);
}

static int add_channel(Handle *handle, const Plan *plan, const char *name)
{
	g_autoptr(Channel) channel = lttng_channel_create(&domain);
	uint64_t size = buffer_size(plan);

	if (!channel)
		return -LTTNG_ERR_NOMEM;
	g_strlcpy(channel->name, name, sizeof channel->name);
	channel->enabled = 1;
	channel->attr.num_subbuf = subbuffer_count(plan, size);
	channel->attr.subbuf_size = size / channel->attr.num_subbuf;
	channel->attr.overwrite = plan->flight_bytes != 0;
	if (has_file_ring(plan)) {
		channel->attr.tracefile_size = file_ring_of(plan).file_size;
		channel->attr.tracefile_count = file_ring_of(plan).files;
	} else if (plan->disk_bytes && !plan->flight_bytes) {
		/* With several files, a chunk's start can be removed while its end is written. */
		channel->attr.tracefile_size =
			MAX(channel->attr.subbuf_size, plan->rotate_bytes / 8);
	}
	if (!plan->flight_bytes)
		channel->attr.switch_timer_interval = FLUSH_INTERVAL_US;
	if (!plan->flight_bytes && !g_str_equal(name, APPLICATION_CHANNEL))
		lttng_channel_set_blocking_timeout(channel, EMIT_BLOCKING_LIMIT_NS / NS_PER_US);
	return lttng_enable_channel(handle, channel);
}

static int enable(Handle *handle, const char *name, const char *channel)
{
	g_autoptr(Event) event = lttng_event_create();

	if (!event)
		return -LTTNG_ERR_NOMEM;
	g_strlcpy(event->name, name, sizeof event->name);
	event->type = LTTNG_EVENT_TRACEPOINT;
	event->loglevel_type = LTTNG_EVENT_LOGLEVEL_ALL;
	event->loglevel = -1;

	int result = lttng_enable_event(handle, event, channel);

	return result == -LTTNG_ERR_UST_EVENT_ENABLED ? 0 : result;
}

/*
 * To exclude some events, this enables all the others by name. A rule with exclusions would crash
 * LTTng 2.13.9's daemon when anybody lists it.
 */
static int enable_events(Handle *handle, const Plan *plan)
{
	if (!plan->excluded || !*plan->excluded)
		return enable(handle, "weft:*", channel_name(plan));

	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree Event *events = NULL;
	int count = lttng_list_tracepoints(handle, &events);
	int result = MIN(count, 0);

	for (int i = 0; result >= 0 && i < count; i++) {
		char *name = events[i].name;

		if (g_str_has_prefix(name, "weft:") &&
		    !g_strv_contains((const char *const *)plan->excluded, name) &&
		    g_hash_table_add(names, name))
			result = enable(handle, name, channel_name(plan));
	}
	return result;
}

static int add_context(Handle *handle, enum lttng_event_context_type type, const char *channel)
{
	return lttng_add_context(handle, &(struct lttng_event_context){ .ctx = type }, NULL,
				 channel);
}

static int enable_application(Handle *handle, const Plan *plan, const char *channel)
{
	int result = 0;

	for (char **pattern = plan->events; result >= 0 && *pattern; pattern++)
		result = enable(handle, *pattern, channel);
	if (result < 0)
		return result;

	int with_pid = add_context(handle, LTTNG_EVENT_CONTEXT_VPID, channel);
	int with_tid = add_context(handle, LTTNG_EVENT_CONTEXT_VTID, channel);

	/* The user's session may have them already. If it can no longer get them, reports say so.
	 */
	return plan->is_user_session ? 0 : MIN(with_pid, with_tid);
}

int channel_create(const Plan *plan)
{
	g_autoptr(Handle) handle = lttng_create_handle(plan->session, &domain);
	int result = handle ? add_channel(handle, plan, channel_name(plan)) : -LTTNG_ERR_NOMEM;

	if (result >= 0 && plan->events)
		result = add_channel(handle, plan, APPLICATION_CHANNEL);
	if (result >= 0 && plan->events)
		result = enable_application(handle, plan, APPLICATION_CHANNEL);
	return result < 0 ? result : enable_events(handle, plan);
}

/*
 * Starting a session declares its events, and stopping it writes the declarations out. The channel
 * is disabled meanwhile, so that the recording does not begin with a gap.
 */
static int write_metadata_now(Handle *handle, const Plan *plan)
{
	int result = lttng_disable_channel(handle, channel_name(plan));

	if (result >= 0)
		result = lttng_start_tracing(plan->session);
	if (result >= 0)
		result = lttng_stop_tracing_no_wait(plan->session);
	return result < 0 ? result : add_channel(handle, plan, channel_name(plan));
}

int channel_start(const Plan *plan)
{
	g_autoptr(Handle) handle = lttng_create_handle(plan->session, &domain);
	bool has_timer = channel_metadata_interval_us(plan);

	if (!handle)
		return -LTTNG_ERR_NOMEM;

	int result = has_timer ? configure_metadata(handle, plan) : 0;

	/* From 2.16 on, LTTng does not let a client set the metadata's timer. */
	if (result == -LTTNG_ERR_INVALID_CHANNEL_NAME || (!has_timer && !plan->flight_bytes))
		result = write_metadata_now(handle, plan);
	return result < 0 ? result : lttng_start_tracing(plan->session);
}

int channel_join(const Plan *plan)
{
	g_autoptr(Handle) handle = lttng_create_handle(plan->session, &domain);
	g_autofree Channel *channels = NULL;
	int count = handle ? lttng_list_channels(handle, &channels) : 0;
	const char *chosen = NULL;

	/* Enabling the events would fail too, but does not always give the reason. */
	if (count == -LTTNG_ERR_SESS_NOT_FOUND)
		return count;
	for (int i = count; i-- > 0;) {
		if (channels[i].enabled)
			chosen = channels[i].name;
	}

	/* With no name, LTTng makes its default channel, which suits a session of any kind. */
	int result = handle ? enable(handle, "weft:*", chosen) : -LTTNG_ERR_NOMEM;

	if (result >= 0 && plan->events)
		result = enable_application(handle, plan, chosen);
	return result < 0 ? result : lttng_start_tracing(plan->session);
}

/* Listing the channels makes the session daemon ask the consumer for their counters. */
int channel_check(const Plan *plan)
{
	g_autoptr(Handle) handle = lttng_create_handle(plan->session, &domain);
	g_autofree Channel *channels = NULL;

	return lttng_list_channels(handle, &channels) < 0 ? -LTTNG_ERR_NO_USTCONSUMERD : 0;
}
