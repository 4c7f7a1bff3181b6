#include "runtime/contention.h"

#include "runtime/holds.h"
#include "runtime/module-table.h"
#include "runtime/ring.h"
#include "runtime/stack-table.h"
#include "runtime/thread.h"
#include "runtime/waiters.h"

/* A thread's waits beyond this many in a window, which is 10 to 35 ms, are a burst. */
#define BURST_WAITS 32
#define BURST_WINDOW_TICKS (1 << 25)

/* Only the drop-in emits at once, and its ticks are nanoseconds. */
#define STALL_MIN_TICKS (20 * NS_PER_US)

static bool is_in_burst(struct arena_thread *slot, uint64_t now)
{
	if (now - slot->recent_waits_since > BURST_WINDOW_TICKS) {
		slot->recent_waits_since = now;
		slot->recent_waits = 0;
	}
	return ++slot->recent_waits > BURST_WAITS;
}

/* The ring gets the record either way: the drain has to define what it refers to. */
static void publish(struct arena_thread *slot, struct record *record)
{
	if (weft_runtime.emit_at_once && !(record->flags & RECORD_IN_BURST)) {
		struct record stall = { .type = RECORD_STALL, .since = process_now() };

		weft_runtime.emit_at_once(record, slot->tid);
		record->flags |= RECORD_EMITTED;
		stall.time = process_now();
		if (stall.time - stall.since >= STALL_MIN_TICKS)
			ring_write(&slot->ring, &stall);
	}
	ring_write(&slot->ring, record);
}

void weft_wait_announce(struct arena_thread *slot, struct record *wait, const void *lock,
			uintptr_t caller)
{
	thread_refresh_name(slot);
	*wait = (struct record){
		.type = RECORD_WAIT,
		.lock = (uintptr_t)lock,
		.lock_module = module_table_find((uintptr_t)lock),
		.stack = stack_table_capture(slot, caller),
	};
	waiters_arrive(lock);
	wait->time = process_now();
}

void weft_wait_begin(struct arena_thread *slot, struct record *wait, enum lock_kind kind,
		     int32_t holder)
{
	wait->lock_kind = kind;
	wait->holder = holder;
	if (is_in_burst(slot, wait->time)) {
		wait->flags = RECORD_IN_BURST;
	} else {
		/* If the holder never lets go, this is the only word of it. */
		const struct arena_thread *other = thread_find_slot(holder);

		if (other)
			wait->site = stack_table_site(holds_find_caller(other, wait->lock));
	}
	slot->wait = *wait;
	publish(slot, wait);
}

uint64_t weft_wait_end(struct arena_thread *slot, const struct record *wait, int status)
{
	struct record end = {
		.type = RECORD_WAIT_END,
		.flags = wait->flags & RECORD_IN_BURST,
		.time = process_now(),
		.since = wait->time,
		.lock = wait->lock,
		.status = status,
	};

	slot->wait.lock = 0;
	publish(slot, &end);
	return end.time;
}

static struct record describe(struct arena_thread *slot, const struct release *release,
			      uintptr_t caller)
{
	thread_refresh_name(slot);
	return (struct record){
		.type = RECORD_HANDOFF,
		.time = release->time,
		.since = release->hold.since,
		.lock = release->hold.lock,
		.site = stack_table_site(release->hold.caller),
		.stack = caller ? stack_table_capture(slot, caller) : STACK_ID_NONE,
	};
}

static void write_late(struct arena_thread *slot, struct record *handoff, uint64_t time)
{
	handoff->type = RECORD_LATE_HANDOFF;
	handoff->time = time;
	handoff->since = 0;
	ring_write(&slot->ring, handoff);
}

void weft_handoff(struct arena_thread *slot, const struct release *release, uintptr_t caller)
{
	const void *lock = (const void *)release->hold.lock;
	uint64_t late = waiters_arrived(release->look, waiters_look(lock)) ? process_now() : 0;

	if (!release->time && !late)
		return;

	struct record handoff = describe(slot, release, caller);

	if (release->time)
		ring_write(&slot->ring, &handoff);
	if (late)
		write_late(slot, &handoff, late);
}

void weft_handoff_before_wait(struct arena_thread *slot, const struct release *release)
{
	struct record handoff = describe(slot, release, 0);

	ring_write(&slot->ring, &handoff);
}

void weft_handoff_after_wait(struct arena_thread *slot, const struct release *release,
			     uintptr_t caller)
{
	uint64_t now = process_now();
	struct record handoff = describe(slot, release, caller);

	write_late(slot, &handoff, now);
}
