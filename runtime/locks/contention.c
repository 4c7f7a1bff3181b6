#include "runtime/locks/contention.h"

#include "runtime/core/ring.h"
#include "runtime/core/stack-table.h"
#include "runtime/core/thread.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/lock-fork.h"
#include "runtime/locks/lock-site.h"
#include "runtime/locks/lock-table.h"
#include "runtime/locks/waiters.h"

/* A thread is in a burst once it has waited this often within one window of 10 to 35 ms. */
#define BURST_WAITS 32
#define BURST_WINDOW_TICKS (clock_rough_hz(weft_runtime.clock) / 32)

/* An emit_at_once() this long is a stall. Only the drop-in has it, and its ticks are ns. */
#define STALL_MIN_TICKS (20 * NS_PER_US)

static bool is_in_burst(struct arena_thread *slot, uint64_t now)
{
	if (now - slot->recent_waits_since > BURST_WINDOW_TICKS) {
		slot->recent_waits_since = now;
		slot->recent_waits = 0;
	}
	return ++slot->recent_waits > BURST_WAITS;
}

/* The record goes to the ring even if it has been emitted, so that the drain defines its stacks. */
static void publish(struct arena_thread *slot, struct record *record)
{
	/* Only the drain can tell what a futex is. */
	if (weft_runtime.emit_at_once && !(record->flags & RECORD_IN_BURST) &&
	    record->lock.kind != WAIT_FUTEX) {
		struct record stall = { .type = RECORD_STALL, .since = process_now() };

		weft_runtime.emit_at_once(record, slot->tid);
		record->flags |= RECORD_EMITTED;
		stall.time = process_now();
		if (stall.time - stall.since >= STALL_MIN_TICKS)
			ring_write(&slot->ring, &stall);
	}
	ring_write(&slot->ring, record);
}

void weft_wait_prepare(struct arena_thread *slot, struct record *wait, uintptr_t caller,
		       bool unwind)
{
	thread_refresh_name(slot);
	wait->type = RECORD_WAIT;
	lock_table_find_generation(slot, &wait->lock);
	lock_table_describe(&wait->lock);
	/* If this wait is part of a deadlock, the report will show where each hold began. */
	lock_site_complete_holds(slot);
	wait->stack = unwind ? stack_table_capture(slot, caller) : stack_table_site(caller);
}

void weft_wait_begin(struct arena_thread *slot, struct record *wait, int32_t holder)
{
	wait->holder = holder;
	/* A condition's own mutex is still in the list. */
	if (holds_count_live(slot) > wait_kind_of(wait->lock.kind)->retakes_mutex)
		wait->lock.flags |= LOCK_HOLDS_OTHER;
	if (is_in_burst(slot, wait->time))
		wait->flags |= RECORD_IN_BURST;

	const struct arena_thread *other = thread_find_slot(holder);

	/* If the hold outlasts the wait, no hand-off will say where it began, so note that here. */
	if (other && (!(wait->flags & RECORD_IN_BURST) || wait->lock.flags & LOCK_TIMED))
		wait->site = stack_table_site(holds_find_site(other, wait->lock.address));
	if (!other && wait_kind_has_holder(wait->lock.kind) && !record_is_sync(wait))
		lock_fork_explain_wait(slot, wait);
	slot->wait = *wait;
	publish(slot, wait);
}

uint64_t weft_wait_end(struct arena_thread *slot, const struct record *wait, int status,
		       uintptr_t caller)
{
	struct record end = {
		.type = RECORD_WAIT_END,
		.flags = wait->flags & RECORD_IN_BURST,
		.time = process_now(),
		.since = wait->time,
		.lock = wait->lock,
		.status = status,
	};

	/* A signal handler has forked during the wait, and the wait belongs to the parent. */
	if (wait->time < weft_runtime.image_began)
		return end.time;
	/* The stack is repeated, because a piece of the trace may lack the wait's start. */
	end.stack = caller ? stack_table_capture(slot, caller) : wait->stack;
	slot->wait.lock.address = 0;
	publish(slot, &end);
	return end.time;
}

void weft_wait_retake(struct arena_thread *slot, struct lock_identity mutex, uint64_t overdue_ns)
{
	struct record retake = {
		.type = RECORD_WAIT,
		.flags = RECORD_SYNC | RECORD_IN_BURST,
		.time = process_now(),
		.since = overdue_ns,
		.lock = mutex,
	};

	lock_table_find_generation(slot, &retake.lock);
	lock_table_describe(&retake.lock);
	ring_write(&slot->ring, &retake);
}

uint64_t weft_site_with_callers(struct arena_thread *slot, uintptr_t caller)
{
	return SITE_IS_STACK | stack_table_capture(slot, caller);
}

/* The record is built in the ring. Copying one that has just been filled would stall the CPU. */
static void write_handoff(struct arena_thread *slot, const struct release *release,
			  uintptr_t caller, enum record_type type, uint8_t flags, uint64_t time)
{
	const struct arena_hold *hold = &release->hold;
	uint32_t site = release->acquirer && hold->site ? lock_site_stack(hold)
							: stack_table_site(hold->site);
	uint32_t stack = STACK_ID_NONE;

	if (hold->site & SITE_IS_STACK && !release->acquirer)
		stack = site;
	else if (caller)
		stack = stack_table_capture(slot, caller);
	thread_refresh_name(slot);

	struct record *handoff = ring_reserve(&slot->ring, sizeof *handoff);

	if (!handoff)
		return;
	*handoff = (struct record){
		.type = type,
		.flags = flags,
		.holder = release->acquirer,
		.time = time,
		.since = type == RECORD_HANDOFF ? hold->since : 0,
		.stack = stack,
		.site = site,
		.lock = { hold->lock, .kind = hold->kind,
			  .flags = hold->flags & ~(LOCK_TRIED | HOLD_OUTER_IS_STACK) },
	};
	if (hold->flags & LOCK_SHARED)
		lock_table_find_generation(slot, &handoff->lock);
	ring_commit(&slot->ring, sizeof *handoff);
}

void weft_handoff(struct arena_thread *slot, const struct release *release, uintptr_t caller)
{
	const void *lock = (const void *)release->hold.lock;
	uint64_t late = waiters_arrived(release->waiters_before, waiters_read_after_unlock(lock))
				? process_now()
				: 0;

	if (release->time)
		write_handoff(slot, release, caller, RECORD_HANDOFF, release->flags, release->time);
	if (late)
		write_handoff(slot, release, caller, RECORD_LATE_HANDOFF, 0, late);
}

void weft_handoff_before_wait(struct arena_thread *slot, const struct release *release)
{
	write_handoff(slot, release, 0, RECORD_HANDOFF, release->flags, release->time);
}

void weft_handoff_after_wait(struct arena_thread *slot, const struct release *release,
			     uintptr_t caller)
{
	uint64_t now = process_now();
	bool has_arrivals = waiters_arrived(release->waiters_before,
					    waiters_read((const void *)release->hold.lock));

	write_handoff(slot, release, caller, RECORD_LATE_HANDOFF, has_arrivals ? 0 : release->flags,
		      now);
}
