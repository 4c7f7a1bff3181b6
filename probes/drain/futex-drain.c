#include "probes/drain/futex-drain.h"

#include <errno.h>

#include "probes/drain/drain-state.h"
#include "weft/futex.h"

/*
 * A thread that is woken but finds the lock taken sleeps again within this time. Any later, and it
 * may have had the lock in between.
 */
#define RETRY_NS (20 * NS_PER_US)

static const struct {
	enum lock_kind kind;
	unsigned flags;
	unsigned offset;         /* Of the futex in the lock. */
	bool wakes_after_a_wait; /* So a repeated wait is certainly for the same acquisition. */
} classes[FUTEX_CLASSES] = {
	[FUTEX_UNKNOWN] = { .kind = WAIT_FUTEX },
	[FUTEX_MUTEX] = { LOCK_FUTEX, .wakes_after_a_wait = true },
	[FUTEX_LOCK] = { .kind = LOCK_FUTEX },
	[FUTEX_RUST_READER] = { LOCK_FUTEX, .flags = LOCK_READER },
	[FUTEX_RUST_WRITER] = { LOCK_FUTEX, .offset = 4, .wakes_after_a_wait = true },
	[FUTEX_ONCE] = { .kind = LOCK_ONCE },
	[FUTEX_EVENT] = { .kind = WAIT_EVENT },
	[FUTEX_THREADS_EVENT] = { .kind = WAIT_EVENT },
	[FUTEX_SEMAPHORE] = { .kind = WAIT_EVENT },
	[FUTEX_ATOMIC] = { .kind = WAIT_EVENT },
	[FUTEX_GIVEN_BACK_SEMAPHORE] = { .kind = LOCK_FUTEX },
};

static void emit(struct drain *drain, int index, struct record *record)
{
	lock_drain_emit(drain, drain->threads[index].tid, record);
}

static void emit_held(struct drain *drain, int index)
{
	if (drain->futex.has_held)
		emit(drain, index, &drain->futex.held);
	drain->futex.has_held = false;
}

static void hold(struct drain *drain, int index, const struct record *record)
{
	emit_held(drain, index);
	drain->futex.held = *record;
	drain->futex.has_held = true;
}

/* Gives the record its kind, and removes the hints. @stack is the waiter's. */
static enum futex_class classify(struct drain *drain, struct record *record, uint32_t stack)
{
	enum futex_class futex_class = futex_class_of(drain, stack, (uint16_t)record->status);

	record->lock.kind = classes[futex_class].kind;
	record->lock.address -= classes[futex_class].offset;
	record->status = 0;
	return futex_class;
}

static enum futex_class classify_wait(struct drain *drain, struct record *wait)
{
	enum futex_class futex_class = classify(drain, wait, wait->stack);

	wait->lock.flags |= classes[futex_class].flags;
	/* What a thread waits for at each of its stacks counts as an object of its own. */
	if (futex_class == FUTEX_THREADS_EVENT && !(wait->lock.flags & LOCK_SHARED))
		wait->lock.generation = wait->stack;
	return futex_class;
}

/* Whether @wait goes on with the acquisition whose last call has just ended. */
static bool continues(struct drain *drain, const struct drained_futex_wait *last,
		      const struct record *wait)
{
	const struct record *end = &drain->futex.held;

	if (!drain->futex.has_held || end->type != RECORD_WAIT_END || wait->time == last->listed ||
	    !wait_kind_has_holder(end->lock.kind) || end->lock.address != wait->lock.address)
		return false;
	return classes[last->futex_class].wakes_after_a_wait ||
	       tick_converter_duration_ns(drain->tick_converter, wait->time - end->time) < RETRY_NS;
}

static void add_wait(struct drain *drain, int index, struct record *wait)
{
	struct drained_futex_wait *last = &drain->futex.waits[index];
	bool is_repeated = wait->status & FUTEX_REPEATED;
	enum futex_class futex_class = classify_wait(drain, wait);

	if (is_repeated && continues(drain, last, wait)) {
		drain->futex.has_held = false;
		last->last_began = wait->time;
		return;
	}
	*last = (struct drained_futex_wait){ wait->lock, futex_class, wait->time, wait->time,
					     last->listed };
	hold(drain, index, wait);
}

static void add_wait_end(struct drain *drain, int index, struct record *end)
{
	const struct drained_futex_wait *wait = &drain->futex.waits[index];
	bool slept = end->status != EAGAIN;

	/* Either its beginning was lost, or a signal handler has waited meanwhile. */
	if (end->since != wait->last_began) {
		struct record unmatched = *end;

		unmatched.status = 0;
		classify_wait(drain, &unmatched);
		end->lock = unmatched.lock;
		hold(drain, index, end);
		emit_held(drain, index);
		return;
	}
	if (!slept && drain->futex.has_held && wait->listed != wait->began) {
		drain->futex.has_held = false;
		return;
	}
	if (!slept && wait->began != wait->last_began)
		end->status = 0;
	end->since = wait->began;
	end->lock = wait->lock;
	hold(drain, index, end);
}

/*
 * A semaphore is a lock where the thread that releases it had acquired it. That shows only after
 * the first wait has been emitted as something else, so the reader is told to count it as a lock's.
 */
static void add_given_back(struct drain *drain, int index, struct record *record)
{
	const struct lock_identity *last = &drain->futex.waits[index].lock;
	uint64_t address = record->lock.address;
	enum futex_class futex_class = futex_class_of(drain, record->site, FUTEX_EXPECTS_ZERO);
	bool may_be_semaphore = (futex_class == FUTEX_UNKNOWN || futex_class == FUTEX_ATOMIC) &&
				!(record->status & FUTEX_HAS_STATES);

	if (futex_class == FUTEX_SEMAPHORE || may_be_semaphore)
		futex_class_set(drain, record->site, FUTEX_GIVEN_BACK_SEMAPHORE);
	else if (futex_class != FUTEX_GIVEN_BACK_SEMAPHORE || last->address != address ||
		 last->kind == LOCK_FUTEX)
		return;
	emit(drain, index,
	     &(struct record){ .type = RECORD_HANDOFF,
			       .time = record->time,
			       .lock = { address, .kind = LOCK_FUTEX, .flags = LOCK_GIVEN_BACK } });
}

static void add_handoff(struct drain *drain, int index, struct record *handoff)
{
	classify(drain, handoff, handoff->site);
	handoff->site = STACK_ID_NONE;
	/* A lock's hand-off says when the hold began. A wake-up has no such time. */
	if (!wait_kind_has_holder(handoff->lock.kind))
		handoff->since = 0;
	emit(drain, index, handoff);
}

void futex_drain_add(struct drain *drain, int index, struct record *record)
{
	bool is_futex = record->lock.kind == WAIT_FUTEX;

	if (is_futex && record->type == RECORD_WAIT) {
		add_wait(drain, index, record);
		return;
	}
	if (is_futex && record->type == RECORD_WAIT_END) {
		add_wait_end(drain, index, record);
		return;
	}
	emit_held(drain, index);
	if (!is_futex || record->type != RECORD_HANDOFF)
		emit(drain, index, record);
	else if (record->status & FUTEX_GIVEN_BACK)
		add_given_back(drain, index, record);
	else
		add_handoff(drain, index, record);
}

static void describe_open(struct drain *drain, int index, struct record *wait)
{
	const struct drained_futex_wait *last = &drain->futex.waits[index];

	if (wait->time != last->last_began) {
		classify_wait(drain, wait);
		return;
	}
	wait->lock = last->lock;
	wait->time = last->began;
}

void futex_drain_describe_open(struct drain *drain, int index, struct record *wait)
{
	if (wait->lock.kind != WAIT_FUTEX)
		return;
	/* If the call is still in the ring, it must reach the trace as the checkpoint shows it. */
	drain->futex.waits[index].listed = wait->time;
	describe_open(drain, index, wait);
}

void futex_drain_end_thread(struct drain *drain, int index)
{
	struct record wait;

	emit_held(drain, index);
	if (!drain->wait_limit_ns ||
	    !checkpoint_read_wait(drain_slot_at(drain, index), false, &wait) ||
	    wait.lock.kind != WAIT_FUTEX)
		return;
	describe_open(drain, index, &wait);
	drain_check_long_wait(drain, &wait.lock, wait.time,
			      clock_ticks(drain->tick_converter->source));
}
