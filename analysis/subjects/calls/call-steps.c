/* Follows a thread through the steps of a weft:call_block. A trace has millions of these. */
#include "analysis/subjects/calls/image-calls.h"
#include "weft/call-block.h"

/* The longest number that take_short_number() reads. */
#define SHORT_NUMBER_SIZE 3

/* Only a damaged trace has a later time, which spans_image_time() might cut. */
#define USUAL_TIME_MAX (INT64_MAX / 64)

static void apply_step(ImageCalls *calls, ThreadCalls *thread, uint64_t time,
		       const struct call_step *step)
{
	if (step->kind == STEP_OVERHEAD) {
		if (thread->open_count &&
		    filter_has_moment(&calls->image->filter, thread->tid, time))
			thread_calls_top(thread)->cost->overhead_ns += step->ns;
		return;
	}
	thread_calls_advance(calls, thread, time, step->kind != STEP_JUMP);
	if (step->kind == STEP_ENTER)
		thread_calls_enter(calls, thread, step->path);
	else if (step->kind == STEP_EXIT)
		thread_calls_exit(calls, thread);
	else
		thread_calls_jump(calls, thread, step->path, step->depth);
}

/*
 * Works like block_get_number(), but with no branch that depends on the number's size, which the
 * CPU could not predict. Returns NULL for a longer number, and else its end. It reads four bytes.
 */
static inline const uint8_t *take_short_number(const uint8_t *in, uint32_t *number)
{
	uint32_t bytes;

	memcpy(&bytes, in, sizeof bytes);
	bytes = GUINT32_FROM_LE(bytes);

	uint32_t last_bytes = ~bytes & 0x808080;

	if (!last_bytes)
		return NULL;
	bytes &= last_bytes ^ (last_bytes - 1);
	*number = (bytes & 0x7f) | (bytes >> 1 & 0x3f80) | (bytes >> 2 & 0x1fc000);
	return in + __builtin_ctz(last_bytes) / 8 + 1;
}

/*
 * Does what apply_step() does, for as long as the steps are of the usual sort: a call on a path
 * that the thread has taken before, or a return to its caller. Returns where it stopped.
 */
static const uint8_t *follow_usual_steps(ImageCalls *calls, ThreadCalls *thread, const uint8_t *in,
					 const uint8_t *end)
{
	const PathCache *paths = calls->cache;
	const uint32_t path_count = calls->path_count;
	const int64_t origin_ns = spans_image_time(calls->image, 0);
	OpenCall *top = thread_calls_top(thread);
	uint64_t time = thread->time;

	while (end - in > 2 * SHORT_NUMBER_SIZE) {
		uint32_t head, path;
		const uint8_t *next = take_short_number(in, &head);

		if (!next)
			break;

		uint32_t ns = head >> CALL_STEP_KIND_BITS;
		uint32_t kind = head % (1 << CALL_STEP_KIND_BITS);
		RawCost *cost = top->cost;

		if (kind == STEP_ENTER) {
			next = take_short_number(next, &path);
			if (!next || path >= path_count || paths[path].thread != thread ||
			    top + 1 == thread->open + thread->open_capacity)
				break;
			top[1] = (OpenCall){ path, top->depth + 1, paths[path].cost, time + ns };
			(++top)->cost->calls++;
		} else if (kind == STEP_EXIT && top > thread->open && top->began &&
			   top[-1].depth + 1 == top->depth) {
			Latency *latency = paths[top->path].latency;

			thread->time = time + ns;
			if (!latency ||
			    !latency_try_count(latency, origin_ns + (int64_t)(time + ns),
					       time + ns - top->began))
				call_lengths_add(calls, thread, top, false);
			top--;
		} else {
			break;
		}
		cost->elapsed_ns += ns;
		cost->hooks++;
		time += ns;
		in = next;
	}
	thread->time = time;
	thread->depth = top->depth;
	thread->open_count = top + 1 - thread->open;
	return in;
}

bool thread_calls_follow(ImageCalls *calls, ThreadCalls *thread, uint64_t time, const uint8_t *in,
			 const uint8_t *end)
{
	bool wants_totals = !calls->has_listener && filter_is_none(&calls->image->filter);

	for (struct call_step step; in < end;) {
		if (wants_totals && thread->open_count && time == thread->time &&
		    time < USUAL_TIME_MAX && thread->depth == thread_calls_top(thread)->depth) {
			in = follow_usual_steps(calls, thread, in, end);
			time = thread->time;
		}
		if (!call_step_get(&in, end, &step) || step.path >= CALL_PATHS)
			return false;
		time += step.kind == STEP_OVERHEAD ? 0 : step.ns;
		apply_step(calls, thread, time, &step);
	}
	return true;
}
