#include "probes/drain/sampled-waits.h"

#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "weft/hash.h"

/* A longer cycle is still in the report, but is not noticed while the program hangs. */
#define CYCLE_LENGTH_MAX 64

static uint64_t ring_head_of(const struct drain *drain, int32_t tid)
{
	const struct arena_thread *slot = drain_find_slot(drain, tid);

	return slot ? CMM_LOAD_SHARED(slot->ring.head) : 0;
}

void sampled_waits_begin(struct drain *drain, struct followed_thread *thread,
			 const struct sampled_lock *lock)
{
	const struct arena_thread *slot = drain_find_slot(drain, thread->tid);

	/* The thread may have gone on to a wrapped wait since the sample. */
	if (slot && CMM_LOAD_SHARED(slot->wait.lock.address))
		return;
	thread->wait = (struct record){
		.type = RECORD_WAIT,
		.time = MAX(thread->block.since, drain->watermark),
		.lock = { lock->address, lock->module, .kind = lock->kind, .flags = lock->flags },
		.stack = thread->block.stack,
		.holder = lock->holder,
	};
	thread->ring_head = ring_head_of(drain, thread->tid);
	drain->lives.waits_open++;
	lock_drain_emit_converted(drain, thread->tid, &thread->wait);
}

void sampled_waits_drop(struct drain *drain, struct followed_thread *thread)
{
	drain->lives.waits_open -= !!thread->wait.lock.address;
	thread->wait.lock.address = 0;
}

void sampled_waits_end(struct drain *drain, struct followed_thread *thread)
{
	struct record end = thread->wait;

	if (!end.lock.address)
		return;
	end.type = RECORD_WAIT_END;
	end.since = end.time;
	end.time = MAX(MAX(end.since, thread->block.emitted_until), drain->watermark);
	lock_drain_emit_converted(drain, thread->tid, &end);
	sampled_waits_drop(drain, thread);
}

void sampled_waits_begin_pass(struct drain *drain)
{
	if (!drain->lives.waits_open)
		return;
	for_each_followed(thread, drain) {
		if (!thread->wait.lock.address ||
		    ring_head_of(drain, thread->tid) == thread->ring_head)
			continue;
		followed_thread_extend(drain, thread, drain->lives.sampler.checked_until);
		followed_thread_unblock(drain, thread);
	}
}

void sampled_waits_emit_checkpoint(struct drain *drain, uint64_t time)
{
	if (!drain->lives.waits_open)
		return;
	for_each_followed(thread, drain) {
		if (!thread->wait.lock.address || thread->wait.time > time)
			continue;
		definitions_ensure_record(drain, &thread->wait);
		drain_emit_record(drain, waiting, time, thread->tid, &thread->wait);
		lock_filter_list_wait(drain, thread->tid, &thread->wait);
	}
}

/* Returns the thread's wait, sampled or wrapped, if it may never end. Otherwise it is all zeroes.
 */
static struct record read_long_wait(struct drain *drain, int32_t tid, uint64_t before_ns)
{
	const struct followed_thread *thread = followed_thread_find(drain, tid);
	const struct arena_thread *slot = drain_find_slot(drain, tid);
	struct record wait = { 0 };

	if (thread && thread->wait.lock.address)
		wait = thread->wait;
	else if (slot && checkpoint_read_wait(slot, false, &wait))
		wait.time = tick_converter_ns(drain->tick_converter, wait.time);
	else
		return (struct record){ 0 };
	if (wait.time > before_ns || wait.lock.flags & LOCK_TIMED ||
	    !wait_kind_of(wait.lock.kind)->can_deadlock)
		return (struct record){ 0 };
	return wait;
}

static bool is_in_cycle(struct drain *drain, int32_t tid, uint64_t before_ns)
{
	int32_t next = tid;

	for (unsigned length = 0; next && length < CYCLE_LENGTH_MAX; length++) {
		next = read_long_wait(drain, next, before_ns).holder;
		if (next == tid)
			return true;
	}
	return false;
}

bool sampled_waits_detect_deadlock(struct drain *drain, uint64_t before_ns)
{
	uint64_t signature = 0;
	uint64_t unheld_locks = 0; /* One bit for each lock, however many threads wait for it. */

	for_each_followed(thread, drain) {
		struct record wait = read_long_wait(drain, thread->tid, before_ns);

		if (wait.lock.flags & LOCK_ABANDONED)
			unheld_locks |= 1ULL << (wait.lock.address * HASH_MULTIPLIER >> 58);
		else if (wait.holder && is_in_cycle(drain, thread->tid, before_ns))
			signature = signature * 31 + thread->tid;
	}
	signature += unheld_locks;

	bool is_new = signature && signature != drain->lives.deadlock_signature;

	drain->lives.deadlock_signature = signature;
	return is_new;
}
