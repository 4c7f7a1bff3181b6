#include "probes/emit.h"

#include "probes/weft.h"

/* One slow event proves nothing: the collector itself may have been stopped. */
#define SLOW_EVENTS_MAX 2
#define RETRY_NS (5 * NS_PER_S)

static uint64_t event_began;
static uint64_t skip_until;
static unsigned slow_events;

bool emit_wants_untimed_calls(void)
{
	return lttng_ust_tracepoint_enabled(weft, call_untimed);
}

bool emit_is_enabled(void)
{
	return lttng_ust_tracepoint_enabled(weft, epoch) ||
	       lttng_ust_tracepoint_enabled(weft, lock_wait);
}

void emit_wait_event(const struct origin *origin, const struct record *record)
{
	if (record->type == RECORD_WAIT && record_is_sync(record))
		lttng_ust_tracepoint(weft, sync_wait, origin, record);
	else if (record->type == RECORD_WAIT)
		lttng_ust_tracepoint(weft, lock_wait, origin, record);
	else if (record_is_sync(record))
		lttng_ust_tracepoint(weft, sync_wait_end, origin, record);
	else
		lttng_ust_tracepoint(weft, lock_wait_end, origin, record);
}

bool emit_begin(void)
{
	event_began = clock_monotonic_ns();
	return event_began >= skip_until;
}

void emit_end(void)
{
	uint64_t now = clock_monotonic_ns();

	if (now - event_began < EMIT_BLOCKING_LIMIT_NS / 10 * 9)
		slow_events = 0;
	else if (++slow_events >= SLOW_EVENTS_MAX)
		skip_until = now + RETRY_NS;
}

bool emit_has_skipped(void)
{
	return skip_until != 0;
}
