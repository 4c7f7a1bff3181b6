/*
 * Packs the function entries and exits of --calls=trace into blocks.
 *
 * With a minimum duration, an entry stays pending until its call has lasted that long. If the exit
 * comes first, both are dropped. The hooks could do that more cheaply, but a call that never
 * returns would then be missing.
 */
#include <sys/param.h>

#include "probes/drain/drain-state.h"
#include "weft/call-block.h"

#define PS_PER_NS 1000

_Static_assert(STEP_ENTER == 0 && STEP_EXIT == CALL_EXIT - CALL_ENTER, "see put_calls_fast()");

static void flush_block(struct drain *drain, struct drained_thread *thread)
{
	struct drain_calls *calls = &drain->calls;

	if (!calls->steps.size)
		return;
	calls_drain_flush_paths(drain);
	drain_emit_block(drain, call_block, &calls->steps, thread->tid, calls->steps_begin.path,
			 calls->steps_begin.depth, calls->hook_ps);
	thread->calls.position_epoch = drain->epoch;
}

static void begin_block(struct drain *drain, struct drained_thread *thread, uint64_t time)
{
	struct drain_calls *calls = &drain->calls;

	flush_block(drain, thread);
	calls_drain_define(drain, thread->calls.position.path);
	calls->steps_begin = thread->calls.position;
	calls->steps.time = thread->calls.time = MAX(thread->calls.time, time);
}

static void put_step(struct drain *drain, struct drained_thread *thread, uint64_t time,
		     struct call_step step)
{
	struct block *block = &drain->calls.steps;

	if (caa_unlikely(block->size - 1 >= BLOCK_SIZE_MAX - CALL_STEP_SIZE_MAX))
		begin_block(drain, thread, time);
	if (caa_unlikely(step.path && !bitmap_test(drain->calls.paths_defined, step.path)))
		calls_drain_define(drain, step.path);
	if (step.kind != STEP_OVERHEAD) {
		step.ns = time > thread->calls.time ? time - thread->calls.time : 0;
		thread->calls.time += step.ns;
	}

	uint8_t *start = block_end(block);

	block->size += call_step_put(start, step) - start;
}

/* @path is the one that the thread is on after this entry or exit. */
static inline __attribute__((always_inline)) void put_call(struct drain *drain,
							   struct drained_thread *thread,
							   uint64_t time, bool is_exit,
							   uint32_t path)
{
	struct call_position *position = &thread->calls.position;

	if (is_exit)
		put_step(drain, thread, time, (struct call_step){ .kind = STEP_EXIT });
	else
		put_step(drain, thread, time, (struct call_step){ STEP_ENTER, 0, path, 0 });
	*position = (struct call_position){ path, position->depth + (is_exit ? -1 : 1) };
}

/* Adds a step for @ns of weft's overhead, plus the cost of the hooks of the dropped calls. */
static void put_overhead(struct drain *drain, struct drained_thread *thread, uint64_t ns)
{
	ns += thread->calls.dropped_calls * 2 * drain->calls.hook_ps / PS_PER_NS;
	thread->calls.dropped_calls = 0;
	if (ns && thread->calls.position.depth)
		put_step(drain, thread, thread->calls.time,
			 (struct call_step){ .kind = STEP_OVERHEAD, .ns = ns });
}

/* Adds the oldest @count pending entries to the block. */
static void put_pending(struct drain *drain, int index, uint32_t count)
{
	struct drained_thread *thread = &drain->threads[index];
	struct pending_call *pending = drain->calls.pending[index % FIRST_THREADS];

	if (!count)
		return;
	for (uint32_t i = 0; i < count; i++) {
		put_overhead(drain, thread, 0);
		put_call(drain, thread, pending[i].time, false, pending[i].path);
		thread->calls.dropped_calls = pending[i].dropped_calls;
	}
	thread->calls.pending -= count;
	memmove(pending, pending + count, thread->calls.pending * sizeof *pending);
}

static bool is_short(const struct drain *drain, const struct pending_call *call, uint64_t time)
{
	return time < call->time || time - call->time < drain->calls.shortest_ns;
}

/* Drops the innermost pending entry if its call, ending at @time, was too short. */
static bool drop_if_short(struct drain *drain, int index, uint64_t time)
{
	struct drained_thread_calls *thread = &drain->threads[index].calls;
	struct pending_call *pending = drain->calls.pending[index % FIRST_THREADS];

	if (!thread->pending || !is_short(drain, &pending[thread->pending - 1], time))
		return false;

	uint32_t calls = pending[--thread->pending].dropped_calls + 1;

	if (thread->pending)
		pending[thread->pending - 1].dropped_calls += calls;
	else
		thread->dropped_calls += calls;
	return true;
}

static void filter_call(struct drain *drain, int index, uint64_t time, bool is_exit, uint32_t path)
{
	struct drained_thread *thread = &drain->threads[index];

	if (!is_exit) {
		if (thread->calls.pending == PENDING_CALLS_MAX)
			put_pending(drain, index, PENDING_CALLS_MAX / 2);
		drain->calls.pending[index][thread->calls.pending++] =
			(struct pending_call){ time, path, 0 };
	} else if (!drop_if_short(drain, index, time)) {
		put_pending(drain, index, thread->calls.pending);
		put_overhead(drain, thread, 0);
		put_call(drain, thread, time, true, path);
	}
}

static bool is_at(const struct drain *drain, int index, struct call_position target)
{
	const struct drained_thread_calls *thread = &drain->threads[index].calls;
	uint32_t path = thread->pending ? drain->calls.pending[index][thread->pending - 1].path
					: thread->position.path;

	return target.path == path && target.depth == thread->position.depth + thread->pending;
}

/* Handles a ring entry that gives the thread's position outright. Adds a jump if that differs. */
static void move_to_position(struct drain *drain, int index, struct call_position target,
			     uint64_t overhead_ticks)
{
	struct drained_thread *thread = &drain->threads[index];
	uint64_t time = tick_converter_ns(drain->tick_converter, thread->calls.ticks);
	uint64_t overhead_ns = tick_converter_duration_ns(drain->tick_converter, overhead_ticks);

	if (drain->long_calls.watcher.find_limit)
		long_calls_move(drain, index, time, target.depth);
	while (target.depth < thread->calls.position.depth + thread->calls.pending &&
	       drop_if_short(drain, index, time))
		;
	if (is_at(drain, index, target)) {
		/* With a minimum duration, the overhead is counted as dropped calls. */
		uint64_t calls = overhead_ns * PS_PER_NS / 2 / MAX(drain->calls.hook_ps, 1);

		if (thread->calls.pending)
			drain->calls.pending[index][thread->calls.pending - 1].dropped_calls +=
				calls;
		else if (drain->calls.shortest_ns)
			thread->calls.dropped_calls += calls;
		else
			put_overhead(drain, thread, overhead_ns);
		return;
	}
	put_pending(drain, index, thread->calls.pending);
	put_overhead(drain, thread, overhead_ns);
	put_step(drain, thread, time,
		 (struct call_step){ STEP_JUMP, 0, target.path, target.depth });
	thread->calls.position = target;
}

/*
 * Does what put_call() would, for as long as the entries need nothing more. Returns how many it has
 * read. The drain spends most of its time here. It works on local copies, because a store of a byte
 * may alias anything, and so would keep the originals out of registers.
 */
static size_t put_calls_fast(struct drain *drain, struct drained_thread_calls *thread,
			     const uint64_t *words, size_t count)
{
	struct block *block = &drain->calls.steps;
	const struct tick_converter *converter = drain->tick_converter;
	bool is_ns = converter->source == CLOCK_SOURCE_MONOTONIC;
	const struct anchor from = is_ns ? (struct anchor){ 0 } : converter->from;
	const uint64_t length = is_ns ? INT64_MAX : converter->length_ticks;
	const double ns_per_tick = converter->ns_per_tick;
	const uint8_t *limit = (uint8_t *)block->words + BLOCK_SIZE_MAX - CALL_STEP_SIZE_MAX;
	uint8_t *out = block_end(block);
	struct call_position position = thread->position;
	uint64_t offset = thread->ticks - from.ticks;
	uint64_t time = thread->time;
	size_t taken = 0;

	for (; taken < count && out <= limit; taken++) {
		uint64_t word = CMM_LOAD_SHARED(words[taken]);
		uint8_t kind = (uint8_t)word - CALL_ENTER;
		uint32_t path = (word >> 8) % CALL_PATHS;
		uint64_t next = offset + (word >> CALL_NUMBER_SHIFT);

		if (kind > STEP_EXIT || next >= length ||
		    !bitmap_test(drain->calls.paths_defined, path))
			break;

		uint64_t ns =
			is_ns ? next : from.ns + (int64_t)((double)(int64_t)next * ns_per_tick);

		if (ns < time)
			break;
		out = call_step_put(out, (struct call_step){ kind, ns - time, path, 0 });
		position = (struct call_position){ path, position.depth + 1 - 2 * kind };
		offset = next;
		time = ns;
	}
	block->size = out - (uint8_t *)block->words;
	thread->position = position;
	thread->ticks = offset + from.ticks;
	thread->time = time;
	return taken;
}

size_t call_steps_read(struct drain *drain, int index, const uint64_t *words, size_t count)
{
	struct drained_thread *thread = &drain->threads[index];
	bool is_watched = drain->long_calls.watcher.find_limit != NULL;
	size_t taken = 0;

	if (!drain->calls.steps.size)
		calls_drain_read_mode(drain);
	while (taken < count) {
		uint64_t word = CMM_LOAD_SHARED(words[taken]);
		uint32_t path = (word >> 8) % CALL_PATHS;
		uint64_t number = word >> CALL_NUMBER_SHIFT;
		uint8_t type = word;

		if (caa_likely(type == CALL_ENTER || type == CALL_EXIT)) {
			uint64_t time = tick_converter_ns(drain->tick_converter,
							  thread->calls.ticks += number);

			taken++;
			if (is_watched && type == CALL_EXIT)
				long_calls_leave(drain, index, time);
			else if (is_watched)
				long_calls_enter(drain, index, time, path);
			if (drain->calls.shortest_ns && index < FIRST_THREADS) {
				filter_call(drain, index, time, type == CALL_EXIT, path);
			} else if (is_watched) {
				put_call(drain, thread, time, type == CALL_EXIT, path);
			} else {
				put_call(drain, thread, time, type == CALL_EXIT, path);
				taken += put_calls_fast(drain, &thread->calls, words + taken,
							count - taken);
			}
		} else if (type == CALL_POSITION && count - taken >= CALL_POSITION_WORDS) {
			thread->calls.ticks = CMM_LOAD_SHARED(words[taken + 1]);
			move_to_position(drain, index, (struct call_position){ path, number },
					 CMM_LOAD_SHARED(words[taken + 2]));
			taken += CALL_POSITION_WORDS;
		} else {
			break;
		}
	}
	return taken;
}

void call_steps_flush(struct drain *drain, int index, bool last)
{
	struct drained_thread *thread = &drain->threads[index];
	const struct pending_call *pending = drain->calls.pending[index % FIRST_THREADS];
	const struct call_position *position = &thread->calls.position;
	uint32_t old = 0;

	/* The exit may still be unpublished if the thread was busy at any time in this pass. */
	while (old < thread->calls.pending &&
	       !is_short(drain, &pending[old], last ? drain->now : thread->published_until))
		old++;
	put_pending(drain, index, old);
	thread->pending_since = thread->calls.pending && !last ? pending[0].time : 0;
	if (last)
		put_overhead(drain, thread, 0);
	/* Every epoch must give the thread's position, even if it stays in one function. */
	if (position->depth && thread->calls.position_epoch != drain->epoch &&
	    !drain->calls.steps.size) {
		uint64_t time = thread->calls.pending ? pending[0].time : thread->published_until;

		calls_drain_read_mode(drain);
		definitions_ensure_thread(drain, index);
		put_step(drain, thread, time,
			 (struct call_step){ STEP_JUMP, 0, position->path, position->depth });
	}
	flush_block(drain, thread);
}
