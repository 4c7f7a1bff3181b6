/* Reads the threads' lives and the sampler's queue. See threads-drain.h. */
#include <string.h>
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "probes/drain/sampled-waits.h"

/* A thread's id is not expected to be used again within this many seconds of its end. */
#define TID_REUSE_S 10

/*
 * A thread that only the sampler has seen may be about to describe itself, or be one of LTTng's. It
 * gets the first time for that, or the second while any thread is known to be starting.
 */
#define UNSTARTED_NS (20 * NS_PER_MS)
#define UNSTARTED_MAX_NS NS_PER_S

/* A session may stop at any moment, so open blocks are emitted this often, or less if many. */
#define EXTEND_INTERVAL_NS (100 * NS_PER_MS)
#define EXTEND_INTERVAL_PER_BLOCK_NS (2 * NS_PER_MS)

/* `weft record -p` needs a moment to send its sampler, and another to stop the session. */
#define SAMPLER_ARRIVAL_NS (500 * NS_PER_MS)
#define SAMPLER_DEPARTURE_NS (5 * NS_PER_S)

void drain_ignore_threads(struct drain *drain, bool (*is_background)(int32_t tid))
{
	drain->lives.is_background = is_background;
}

bool drain_needs_clocks(const struct drain *drain)
{
	return drain->lives.is_on &&
	       drain->now > drain->lives.sampler.heartbeat + SAMPLER_SILENCE_NS;
}

static uint64_t to_ns(struct drain *drain, uint64_t ticks)
{
	return tick_converter_ns(drain->tick_converter, ticks);
}

static void begin_life(struct drain *drain, int index)
{
	const struct arena_life *life = &drain->arena->lives.lives[index];
	int32_t tid = CMM_LOAD_SHARED(life->tid);
	struct followed_thread *thread = followed_thread_find(drain, tid);
	struct clock_reading first;

	if (tid <= 0 || !clock_reading_copy(&life->first, &first) || (thread && thread->has_life))
		return;
	first.time = to_ns(drain, first.time);
	if (!thread && !(thread = followed_thread_add(drain, tid, first.time)))
		return;
	thread->has_life = true;
	drain->lives.by_life[index] = thread - drain->lives.threads + 1;
	if (!*thread->name)
		followed_thread_rename(drain, thread, life->name);
	if (!thread->is_started) {
		uint64_t age = first.clocks.running + first.clocks.runnable;

		thread->creator = CMM_LOAD_SHARED(life->creator);
		thread->routine = CMM_LOAD_SHARED(life->routine);
		thread->began = thread->confirmed = first.time;
		thread->clocks = first.clocks;
		/* A forked child is as old as its counters say, because it has not waited yet. */
		if (thread->creator && first.clocks.known == THREAD_CLOCKS_ALL &&
		    age < first.time) {
			thread->began = thread->confirmed = first.time - age;
			thread->clocks = (struct thread_clocks){ .known = THREAD_CLOCKS_ALL };
		}
		followed_thread_describe(drain, thread);
	}
	followed_thread_update(drain, thread, first.time, &first.clocks);
}

static struct followed_thread *thread_of_life(struct drain *drain, int index)
{
	uint16_t link = drain->lives.by_life[index];

	return link ? &drain->lives.threads[link - 1] : NULL;
}

static void read_life(struct drain *drain, int index)
{
	uint32_t state = CMM_LOAD_SHARED(drain->arena->lives.lives[index].state);

	/* Pairs with the barrier in life.c's publish(). */
	cmm_smp_rmb();
	if (state != LIFE_UNWRITTEN && !thread_of_life(drain, index))
		begin_life(drain, index);
	if (state == LIFE_ENDED)
		bitmap_set(drain->lives.lives_ending, index);
}

static void take_reading(struct drain *drain, struct followed_thread *thread,
			 const struct clock_reading *reading)
{
	uint64_t time = to_ns(drain, reading->time);

	if (time > thread->confirmed && reading->clocks.running > thread->clocks.running)
		followed_thread_unblock(drain, thread);
	followed_thread_update(drain, thread, time, &reading->clocks);
}

/* These are read after the samples, because a thread's last reading is later than any of those. */
static void read_own_clocks(struct drain *drain, int index)
{
	const struct arena_life *life = &drain->arena->lives.lives[index];
	struct followed_thread *thread = thread_of_life(drain, index);
	struct clock_reading reading;

	if (!thread)
		return;
	if (CMM_LOAD_SHARED(life->polled_tid) == thread->tid &&
	    clock_reading_copy(&life->polled, &reading)) {
		if (reading.clocks.running == thread->clocks.running)
			followed_thread_extend(drain, thread, to_ns(drain, reading.time));
		take_reading(drain, thread, &reading);
	}
	if (!clock_reading_copy(&life->own, &reading))
		return;
	followed_thread_extend(drain, thread,
			       MIN(drain->lives.sampler.checked_until, to_ns(drain, reading.time)));
	followed_thread_rename(drain, thread, life->name);
	/* The sampler may have seen the thread on its way out, but this reading is the exact one.
	 */
	if (bitmap_test(drain->lives.lives_ending, index))
		thread->confirmed = MIN(thread->confirmed, to_ns(drain, reading.time) - 1);
	take_reading(drain, thread, &reading);
}

static void end_life(struct drain *drain, int index, uint64_t time)
{
	struct followed_thread *thread = thread_of_life(drain, index);
	struct arena_life *life = &drain->arena->lives.lives[index];

	if (thread)
		followed_thread_end(drain, thread, time);
	drain->lives.by_life[index] = 0;
	memset(life, 0, sizeof *life);
	bitmap_release(drain->arena->lives.lives_used, index);
}

/* Returns NULL for a thread that has just ended. */
static struct followed_thread *find_or_add(struct drain *drain, int32_t tid, uint64_t time)
{
	struct followed_thread *thread = followed_thread_find(drain, tid);
	size_t bucket = (uint32_t)tid % FOLLOWED_BUCKETS;

	if (thread || tid <= 0 ||
	    (drain->lives.ended[bucket].tid == tid &&
	     drain->now / NS_PER_S < drain->lives.ended[bucket].second + TID_REUSE_S))
		return thread;
	return followed_thread_add(drain, tid, time);
}

static void take_sample(struct drain *drain, struct thread_sample *sample)
{
	sample->time = MIN(sample->time, drain->now);

	struct followed_thread *thread = sample->flags & SAMPLE_GONE
						 ? followed_thread_find(drain, sample->tid)
						 : find_or_add(drain, sample->tid, sample->time);

	if (!thread)
		return;
	if (sample->flags & (SAMPLE_HAS_RUN | SAMPLE_GONE)) {
		followed_thread_extend(drain, thread, MIN(sample->unchanged_until, sample->time));
		followed_thread_unblock(drain, thread);
	}
	/* A thread that has a life ends it itself, unless it leaves by a raw system call. */
	if (sample->flags & SAMPLE_GONE) {
		if (!thread->has_life) {
			followed_thread_end(drain, thread, sample->time);
			return;
		}
		thread->gone_at = sample->time;
		drain->lives.has_changes = true;
		return;
	}
	followed_thread_rename(drain, thread, sample->name);
	followed_thread_update(drain, thread, sample->time, &sample->clocks);
	if (sample->flags & SAMPLE_BLOCKED && sample->time)
		followed_thread_block(drain, thread, sample);
}

static void read_samples(struct drain *drain)
{
	struct arena_threads *shared = &drain->arena->lives;
	uint32_t head = drain->lives.sampler.head;
	uint32_t *tail = &drain->lives.tail;

	if (head == *tail)
		return;
	if (head - *tail > SAMPLER_QUEUE_SIZE)
		*tail = head;
	for (; *tail != head; ++*tail) {
		struct thread_sample sample = shared->samples[*tail % SAMPLER_QUEUE_SIZE];

		cmm_barrier(); /* Otherwise the compiler might read the queue again. */
		take_sample(drain, &sample);
	}
	cmm_smp_mb();
	CMM_STORE_SHARED(shared->tail, head);
}

/* A new sampler tells of every thread afresh, and cannot know which ones have gone. */
static void forget_sampler(struct drain *drain)
{
	for_each_followed(thread, drain) {
		followed_thread_extend(drain, thread, drain->lives.sampler.checked_until);
		followed_thread_unblock(drain, thread);
		if (thread->has_life)
			continue;
		followed_thread_end(drain, thread, thread->confirmed);
	}
	memset(drain->lives.ended, 0, sizeof drain->lives.ended);
}

static void read_status(struct drain *drain)
{
	const struct sampler_status *shared = &drain->arena->lives.sampler;
	struct sampler_status status = *shared;

	/* These pair with the order of the writes in arena_link_publish(). */
	cmm_smp_rmb();
	status.head = CMM_LOAD_SHARED(shared->head);
	cmm_smp_rmb();
	status.checked_until = MIN(status.checked_until, drain->now);
	if (status.owner != drain->lives.sampler.owner && drain->lives.sampler.owner)
		forget_sampler(drain);
	drain->lives.sampler = status;
}

static void start_sampled_threads(struct drain *drain)
{
	bool any_starting = CMM_LOAD_SHARED(drain->arena->lives.starting);

	for_each_followed(thread, drain) {
		if (thread->is_started ||
		    drain->now < thread->began + (any_starting ? UNSTARTED_MAX_NS : UNSTARTED_NS))
			continue;
		/* Only its name is known if it ended just as the program named it. */
		if (!thread->clocks.known && drain->now > thread->began + UNSTARTED_MAX_NS)
			followed_thread_end(drain, thread, 0);
		else if (thread->clocks.known &&
			 !(drain->lives.is_background && drain->lives.is_background(thread->tid)))
			followed_thread_describe(drain, thread);
	}
}

void threads_drain_begin_pass(struct drain *drain)
{
	struct arena_threads *shared = &drain->arena->lives;

	if (!CMM_LOAD_SHARED(shared->are_followed))
		return;
	/* The status comes first, so that the life of each thread in its samples is there too. */
	read_status(drain);

	uint32_t changes = CMM_LOAD_SHARED(shared->changes);

	cmm_smp_rmb();
	drain->lives.has_changes = changes != drain->lives.changes;
	drain->lives.changes = changes;
	if (drain->lives.has_changes) {
		bitmap_for_each(index, shared->lives_used, ARENA_LIVES)
			read_life(drain, index);
	}
	read_samples(drain);
	sampled_waits_begin_pass(drain);
	if (drain->lives.unstarted)
		start_sampled_threads(drain);
}

static enum look_obstacle find_obstacle(const struct drain *drain, bool last)
{
	const struct sampler_status *sampler = &drain->lives.sampler;
	enum look_obstacle sandbox =
		CMM_LOAD_SHARED(drain->arena->lives.sandboxed) ? LOOK_SANDBOX : LOOK_NO_OBSTACLE;

	/* A sandbox does not hinder the sampler, but a thread cannot read its last counters there.
	 */
	if (drain->backend == BACKEND_RECORD ||
	    (sampler->heartbeat && drain->now < sampler->heartbeat + SAMPLER_DEPARTURE_NS))
		return sampler->obstacle && sampler->obstacle < LOOK_OBSTACLES ? sampler->obstacle
									       : sandbox;
	if (!last && drain->now < drain->lives.on_since + SAMPLER_ARRIVAL_NS)
		return LOOK_NO_OBSTACLE;
	return LOOK_NO_COLLECTOR;
}

/* Emits the obstacle and the CPU limits once in each epoch, and the limits also if they change. */
static void emit_conditions(struct drain *drain, bool last)
{
	struct drain_threads *state = &drain->lives;
	const struct sampler_status *sampler = &state->sampler;
	enum look_obstacle obstacle = find_obstacle(drain, last);
	uint32_t cpus = sampler->cpus ? sampler->cpus : CMM_LOAD_SHARED(drain->arena->lives.cpus);

	if (obstacle && state->obstacle_epoch != drain->epoch) {
		state->obstacle_epoch = drain->epoch;
		drain_emit(drain, waits_unseen, drain->now, 0, obstacle);
	}
	if (state->limits.epoch == drain->epoch && state->limits.cpus == cpus &&
	    state->limits.quota == sampler->quota &&
	    state->limits.throttled_ns == sampler->throttled_ns)
		return;
	state->limits = (struct emitted_limits){ drain->epoch, cpus, sampler->quota,
						 sampler->throttled_ns };
	drain_emit(drain, cpu_limits, drain->now, 0, cpus, sampler->quota, sampler->throttled_ns);
}

/* The ends come after the rings, which may still have had the threads' last records. */
static void end_lives(struct drain *drain)
{
	bitmap_for_each(index, drain->arena->lives.lives_used, ARENA_LIVES) {
		struct followed_thread *thread = thread_of_life(drain, index);

		read_own_clocks(drain, index);
		if (bitmap_test(drain->lives.lives_ending, index))
			end_life(drain, index,
				 to_ns(drain, drain->arena->lives.lives[index].own.time));
		else if (thread && thread->gone_at)
			end_life(drain, index, thread->gone_at);
	}
	memset(drain->lives.lives_ending, 0, sizeof drain->lives.lives_ending);
}

static void end_pass(struct drain *drain, bool last)
{
	struct drain_threads *state = &drain->lives;
	uint64_t interval =
		MAX(EXTEND_INTERVAL_NS, state->blocks_open * EXTEND_INTERVAL_PER_BLOCK_NS);

	if (state->has_changes)
		end_lives(drain);
	state->has_changes = false;
	state->is_on &= lttng_ust_tracepoint_enabled(weft, waits_on) != 0;
	if (!state->is_on)
		return;
	if (state->blocks_open && (last || drain->now >= state->extended_at + interval)) {
		state->extended_at = drain->now;
		for_each_followed(thread, drain)
			followed_thread_extend(drain, thread, state->sampler.checked_until);
	}
	emit_conditions(drain, last);
}

/* Nobody has read the counters while no session was listening, so they may be days old. */
static void resume(struct drain *drain)
{
	drain->lives.on_since = drain->now;
	if (drain->now < drain->lives.sampler.checked_until + SAMPLER_SILENCE_NS)
		return;
	for_each_followed(thread, drain) {
		thread->clocks.known = 0;
		followed_thread_unblock(drain, thread);
	}
}

static void begin_epoch(struct drain *drain)
{
	struct drain_threads *state = &drain->lives;
	uint64_t bytes_before = drain->bytes_emitted;

	if (!state->is_on)
		resume(drain);
	state->is_on = CMM_LOAD_SHARED(drain->arena->lives.are_followed) &&
		       lttng_ust_tracepoint_enabled(weft, waits_on);
	if (!state->is_on)
		return;
	drain_emit_mode(drain, waits_on);
	state->extended_at = drain->now;
	for_each_followed(thread, drain) {
		if (!thread->is_started)
			continue;
		if (thread->clocks.known & THREAD_CLOCK_RUNNABLE &&
		    thread->confirmed > thread->began)
			thread->confirmed = MAX(thread->confirmed, state->sampler.checked_until);
		followed_thread_describe(drain, thread);
	}
	/* With many threads, an epoch must last longer to be worth its repetitions. */
	drain->definition_bytes += drain->bytes_emitted - bytes_before;
}

/*
 * The collector learns of an exit late, so the process's own time is better. The process may yet
 * have gone on for long, though, if it blocked while it flushed its streams.
 */
void threads_drain_finish(struct drain *drain)
{
	uint64_t ticks = drain->damaged ? 0 : CMM_LOAD_SHARED(drain->arena->lives.exit_time);
	uint64_t time =
		ticks ? MAX(to_ns(drain, ticks), drain->lives.sampler.checked_until) : drain->now;

	for_each_followed(thread, drain) {
		sampled_waits_drop(drain, thread);
		followed_thread_end(drain, thread, MIN(time, drain->now));
	}
	memset(drain->lives.by_life, 0, sizeof drain->lives.by_life);
}

void threads_drain_rename(struct drain *drain, int32_t tid, const char *name)
{
	struct followed_thread *thread = CMM_LOAD_SHARED(drain->arena->lives.are_followed)
						 ? find_or_add(drain, tid, drain->now)
						 : NULL;

	if (thread)
		memcpy(thread->name, name, sizeof thread->name);
	drain_emit(drain, thread, drain->now, tid, name);
}

static const struct sampled_block *find_open_block(struct drain *drain, int32_t tid,
						   uint64_t since_ns)
{
	const struct followed_thread *thread = followed_thread_find(drain, tid);

	/* A thread that wakes up within the call, or dies in it, still has the same stack. */
	if (!thread || !thread->block.is_in_call || thread->block.emitted_until < since_ns)
		return NULL;
	return &thread->block;
}

uint32_t threads_drain_open_stack(struct drain *drain, int32_t tid, uint64_t since_ns)
{
	const struct sampled_block *block = find_open_block(drain, tid, since_ns);

	if (!block)
		return STACK_ID_NONE;
	definitions_ensure_stack(drain, block->stack);
	return block->stack;
}

const char *threads_drain_open_object(struct drain *drain, int32_t tid, uint64_t since_ns)
{
	const struct sampled_block *block = find_open_block(drain, tid, since_ns);

	return block && *block->object ? block->object : NULL;
}

const struct drain_subject threads_drain = {
	.end_pass = end_pass,
	.begin_epoch = begin_epoch,
};
