/* Keeps the table of followed threads, and emits each thread's events in the order of time. */
#include <string.h>
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "probes/drain/sampled-waits.h"

static bool emits(const struct drain *drain, const struct followed_thread *thread)
{
	return drain->lives.is_on && thread->is_started;
}

static uint16_t *bucket_of(struct drain *drain, int32_t tid)
{
	return &drain->lives.buckets[(uint32_t)tid % FOLLOWED_BUCKETS];
}

struct followed_thread *followed_thread_find(struct drain *drain, int32_t tid)
{
	for (uint16_t link = *bucket_of(drain, tid); link;) {
		struct followed_thread *thread = &drain->lives.threads[link - 1];

		if (thread->tid == tid)
			return thread;
		link = thread->next;
	}
	return NULL;
}

struct followed_thread *followed_thread_add(struct drain *drain, int32_t tid, uint64_t began)
{
	int index = bitmap_claim(drain->lives.used, FOLLOWED_THREADS);

	if (index < 0)
		return NULL;
	drain->lives.threads[index] = (struct followed_thread){ .tid = tid,
								.next = *bucket_of(drain, tid),
								.began = began };
	*bucket_of(drain, tid) = index + 1;
	drain->lives.unstarted++;
	return &drain->lives.threads[index];
}

static void forget(struct drain *drain, struct followed_thread *thread)
{
	size_t index = thread - drain->lives.threads;
	uint16_t *link = bucket_of(drain, thread->tid);

	while (*link != index + 1)
		link = &drain->lives.threads[*link - 1].next;
	*link = thread->next;
	drain->lives.unstarted -= !thread->is_started;
	bitmap_release(drain->lives.used, index);
}

static uint64_t advance(struct followed_thread *thread, uint64_t time)
{
	return thread->latest = MAX(thread->latest, time);
}

static void emit_block(struct drain *drain, struct followed_thread *thread, uint64_t until)
{
	struct sampled_block *block = &thread->block;

	block->emitted_until = MAX(until, block->emitted_until);
	if (!emits(drain, thread) || block->is_in_call)
		return;

	struct blocked_event event = {
		.since = block->since,
		.stack = block->stack,
		.object = objects_ensure(drain, block->object),
		.kind = block->kind,
		.flags = block->flags,
		.waker = blocking_drain_last_user(drain, block->waker_key),
	};

	definitions_ensure_stack(drain, block->stack);
	drain_emit(drain, blocked, advance(thread, block->emitted_until), thread->tid, &event);
}

void followed_thread_describe(struct drain *drain, struct followed_thread *thread)
{
	drain->lives.unstarted -= !thread->is_started;
	thread->is_started = true;
	if (!drain->lives.is_on)
		return;
	if (*thread->name)
		drain_emit(drain, thread, drain->now, thread->tid, thread->name);
	definitions_ensure_stack(drain, thread->routine);
	drain_emit(drain, thread_start, thread->began, thread->tid, thread->creator,
		   thread->routine);
	if (thread->block.since)
		emit_block(drain, thread, thread->confirmed);
	if (thread->clocks.known)
		drain_emit(drain, thread_clocks, advance(thread, thread->confirmed), thread->tid,
			   &thread->clocks);
}

void followed_thread_rename(struct drain *drain, struct followed_thread *thread, const char *name)
{
	char copy[THREAD_NAME_SIZE] = "";

	memcpy(copy, name, sizeof copy - 1);
	cmm_barrier();
	if (!*copy || strcmp(copy, thread->name) == 0)
		return;
	memcpy(thread->name, copy, sizeof copy);
	if (emits(drain, thread))
		drain_emit(drain, thread, drain->now, thread->tid, thread->name);
}

/* The sampler's readings lag behind the thread's own, so a counter might seem to run backwards. */
static bool raise_counter(uint64_t *counter, uint64_t value, bool is_known)
{
	if (!is_known || value <= *counter)
		return false;
	*counter = value;
	return true;
}

void followed_thread_update(struct drain *drain, struct followed_thread *thread, uint64_t time,
			    const struct thread_clocks *clocks)
{
	struct thread_clocks *kept = &thread->clocks;
	uint32_t known = clocks->known & THREAD_CLOCKS_ALL;

	if (!known || time <= thread->confirmed)
		return;

	bool has_changed = known & ~kept->known;

	has_changed |= raise_counter(&kept->running, clocks->running, known & THREAD_CLOCK_RUNNING);
	has_changed |=
		raise_counter(&kept->runnable, clocks->runnable, known & THREAD_CLOCK_RUNNABLE);
	has_changed |=
		raise_counter(&kept->switches, clocks->switches, known & THREAD_CLOCK_SWITCHES);
	thread->confirmed = time;
	if (!has_changed)
		return;
	kept->known = known;
	if (emits(drain, thread))
		drain_emit(drain, thread_clocks, advance(thread, time), thread->tid, kept);
}

void followed_thread_block(struct drain *drain, struct followed_thread *thread,
			   const struct thread_sample *sample)
{
	const struct arena_thread *slot = drain_find_slot(drain, thread->tid);

	sampled_waits_end(drain, thread);
	drain->lives.blocks_open += !thread->block.since;
	thread->block = (struct sampled_block){
		.since = MAX(sample->time, thread->latest),
		.waker_key = sample->waker_key,
		.stack = sample->stack,
		.kind = sample->kind,
		.flags = slot && checkpoint_has_holds(slot) ? BLOCK_HOLDS_LOCK : 0,
		.is_in_call = sample->flags & SAMPLE_IN_CALL || sample->lock.address,
	};
	memcpy(thread->block.object, sample->object, SAMPLE_OBJECT_SIZE - 1);
	emit_block(drain, thread, thread->block.since);
	if (!sample->lock.address)
		return;
	if (!thread->is_started)
		followed_thread_describe(drain, thread);
	sampled_waits_begin(drain, thread, &sample->lock);
}

void followed_thread_extend(struct drain *drain, struct followed_thread *thread, uint64_t time)
{
	if (thread->block.since && time > thread->block.emitted_until)
		emit_block(drain, thread, time);
}

void followed_thread_unblock(struct drain *drain, struct followed_thread *thread)
{
	sampled_waits_end(drain, thread);
	drain->lives.blocks_open -= !!thread->block.since;
	thread->block.since = 0;
}

void followed_thread_end(struct drain *drain, struct followed_thread *thread, uint64_t time)
{
	size_t bucket = (uint32_t)thread->tid % FOLLOWED_BUCKETS;

	followed_thread_unblock(drain, thread);
	if (emits(drain, thread))
		drain_emit(drain, thread_end, advance(thread, time), thread->tid);
	drain->lives.ended[bucket].tid = thread->tid;
	drain->lives.ended[bucket].second = drain->now / NS_PER_S;
	forget(drain, thread);
}
