/* Writes how each pool of threads spent its time, in the same parts as the timeline has. */
#include "analysis/html/page.h"
#include "analysis/subjects/threads/threads-profile.h"

#define POOLS_LISTED 1000
#define POOLS_IN_FULL 40
#define STACKS_IN_FULL 20
#define STACKS_BRIEF 3

static StretchKind kind_of(const StackTime *time)
{
	if (time->is_idle)
		return STRETCH_IDLE;
	return lanes_kind_of_state(time->state, time->kind);
}

static json_object *convert_stack(JsonWriter *out, const void *item)
{
	const StackTime *time = item;
	const WakerTime *waker = time->wakers && time->wakers->len ? time->wakers->pdata[0] : NULL;
	json_object *object = json_object_new_object();

	put_number(object, "kind", kind_of(time));
	put_text(object, "wait_kind",
		 time->state == STATE_BLOCKED ? wait_kind_of(time->kind)->name : NULL);
	put_text(object, "object", time->object ? time->object->name : NULL);
	put(object, "row", json_object_new_int(page_lock_position((Page *)out, time->object)));
	put_number(object, "ns", time->time.value);
	put_flag(object, "estimate", time->time.variance > 0);
	put_number(object, "waits", time->waits);
	put(object, "stack", convert_frames(out, time->stack));
	put(object, "waker_stack", convert_frames(out, waker ? waker->stack : NULL));
	return object;
}

uint64_t page_split_part(const TimeSplit *split, StretchKind kind)
{
	switch (kind) {
	case STRETCH_RUNNING:
		return split->states[STATE_RUNNING].value;
	case STRETCH_RUNNABLE:
		return split->states[STATE_RUNNABLE].value;
	case STRETCH_IDLE:
		return split->idle.value;
	case STRETCH_UNEXPLAINED:
		return split->states[STATE_UNEXPLAINED].value;
	default:
		return time_split_group(split, (enum wait_group)(kind - STRETCH_BLOCKED)).value;
	}
}

static json_object *convert_split(const TimeSplit *split)
{
	json_object *list = json_object_new_array();

	for (StretchKind kind = 0; kind <= STRETCH_UNEXPLAINED; kind++)
		page_append(list, page_split_part(split, kind));
	return list;
}

static json_object *convert_pool(JsonWriter *out, const void *item)
{
	const Pool *pool = item;
	const GPtrArray *pools = threads_profile(out->profile)->pools;
	json_object *object = json_object_new_object();
	json_object *lanes = json_object_new_array();
	bool in_full = false;

	for (unsigned i = 0; i < MIN(pools->len, POOLS_IN_FULL); i++)
		in_full |= pools->pdata[i] == pool;
	for_each_item(const ThreadTime *, thread, pool->threads) {
		unsigned lane = lanes_position(((Page *)out)->lanes, thread->life);

		if (lane < LANES_MAX)
			page_append(lanes, lane);
	}
	put_text(object, "name", pool->name);
	put_process(object, pool->process);
	put_number(object, "threads", pool->threads->len);
	put(object, "lanes", lanes);
	put(object, "parts", convert_split(&pool->split));
	put_first(out, object, "stacks", pool->stacks,
		  json_limit(out, in_full ? STACKS_IN_FULL : STACKS_BRIEF), convert_stack);
	return object;
}

void page_put_threads(Page *page, json_object *root)
{
	const ThreadsProfile *threads = threads_profile(page->writer.profile);

	if (threads)
		put_first(&page->writer, root, "pools", threads->pools,
			  page_limit(page, POOLS_LISTED), convert_pool);
}
