#include "analysis/timeline/thread-timeline.h"

struct open_call {
	uint64_t time;
	const Frame *frame;
};

static void tell(const Timeline *timeline, TimelineEvent *event)
{
	event->zero_ns = timeline->image->profile->began_ns;
	if (!(timeline->listener->kinds & TIMELINE_BIT(event->kind)))
		return;
	if (timeline->backlog)
		backlog_add(timeline->backlog, event);
	else
		timeline->listener->on_event(event, timeline->listener->data);
}

static TimelineEvent describe(const struct thread *thread, TimelineEventKind kind, uint64_t time)
{
	return (TimelineEvent){ .kind = kind,
				.process = thread->timeline->image->process,
				.thread = thread->name,
				.time_ns = timeline_epoch_ns(thread->timeline, time) };
}

void thread_timeline_catch_up(struct thread *thread, uint64_t time)
{
	const Timeline *timeline = thread->timeline;

	if (!thread->selected || time < timeline->from)
		return;
	for (; thread->calls_emitted < thread->calls->len; thread->calls_emitted++) {
		struct open_call *call =
			&g_array_index(thread->calls, struct open_call, thread->calls_emitted);

		if (call->time > timeline->to)
			return;
		call->time = MAX(call->time, timeline->from);

		TimelineEvent event = describe(thread, TIMELINE_ENTER, call->time);

		event.frame = call->frame;
		tell(timeline, &event);
	}
}

static void close_call(struct thread *thread, uint64_t time, bool unfinished)
{
	const Timeline *timeline = thread->timeline;
	unsigned index = thread->calls->len - 1;
	const struct open_call *call = &g_array_index(thread->calls, struct open_call, index);

	thread_timeline_catch_up(thread, time);
	if (index < thread->calls_emitted) {
		uint64_t end = MAX(MIN(time, timeline->to), call->time);
		TimelineEvent event = describe(thread, TIMELINE_EXIT, end);

		event.frame = call->frame;
		event.duration_ns = end - call->time;
		event.unfinished = unfinished || time > timeline->to;
		tell(timeline, &event);
		thread->calls_emitted = index;
	}
	g_array_set_size(thread->calls, index);
}

void thread_timeline_finish(struct thread *thread, uint64_t time)
{
	while (thread->calls->len)
		close_call(thread, MAX(time, thread->latest), true);
}

static void read_call(void *owner, const void *pointer)
{
	const struct call_entry *entry = pointer;
	struct thread *thread = owner;
	struct open_call call = { MAX(entry->time, thread->latest), entry->frame };

	thread->latest = call.time;
	if (entry->is_exit) {
		if (thread->calls->len)
			close_call(thread, call.time, entry->unfinished);
		return;
	}
	g_array_append_val(thread->calls, call);
	thread_timeline_catch_up(thread, call.time);
}

static void read_heap(void *owner, const void *pointer)
{
	const struct heap_entry *entry = pointer;
	struct thread *thread = owner;
	TimelineEvent event = describe(thread, entry->kind, entry->time);

	if (!thread->selected)
		return;
	thread_timeline_catch_up(thread, entry->time);
	if (entry->kind == TIMELINE_ALLOCATION || entry->stack)
		event.stack = name_cache_stack(thread->timeline->names, entry->stack);
	event.address = entry->address;
	event.size = entry->size;
	event.live_bytes = entry->live_bytes;
	event.sampled = entry->sampled;
	tell(thread->timeline, &event);
}

static const Process *process_of(const Timeline *timeline, int32_t tid)
{
	const Process *process = timeline->backlog && !timeline->shared
					 ? backlog_process(timeline->backlog, tid)
					 : NULL;

	return process ? process : timeline->image->process;
}

/* The sweep has applied the selection. */
static void read_lock(void *owner, const void *entry)
{
	const Interval *interval = &((const struct lock_entry *)entry)->interval;
	struct thread *thread = owner;
	Timeline *timeline = thread->timeline;
	const LockName *name = name_cache_lock(timeline->names, interval->stats);

	if (name->is_lttng)
		return;

	TimelineEvent event = {
		.kind = interval->is_hold ? TIMELINE_HOLD : TIMELINE_WAIT,
		.process = process_of(timeline, interval->thread.tid),
		.thread = interval->thread,
		.time_ns = timeline_epoch_ns(timeline, interval->from),
		.duration_ns = interval->to - interval->from,
		.stack = interval->is_hold
				 ? name_cache_cause(timeline->names, interval->cause)
				 : name_cache_stack(timeline->names, interval->cause.stack),
		.address = interval->address & ADDRESS_MASK,
		.lock = name->name,
		.lock_group = name->group,
		.lock_kind = interval->stats->origin.lock.kind,
		.holder = interval->holder,
		.holder_process = process_of(timeline, interval->holder.tid),
		.released_ns =
			interval->released ? timeline_epoch_ns(timeline, interval->released) : 0,
		.reader = interval->cause.reader,
		.timed_out = interval->timed_out,
		.unfinished = interval->unfinished,
	};

	/* With neither id it would be named as a thread's exit, which only a join waits for. */
	if (interval->holder_cause.stack || interval->holder_cause.site ||
	    (interval->holder.tid && wait_kind_is_for_thread(event.lock_kind)))
		event.holder_stack = name_cache_cause(timeline->names, interval->holder_cause);
	thread_timeline_catch_up(thread, interval->to);
	tell(timeline, &event);
}

void thread_timeline_free(void *pointer)
{
	struct thread *thread = pointer;

	for (int queue = 0; queue < QUEUES; queue++)
		queue_clear(&thread->queues[queue]);
	g_array_unref(thread->calls);
	g_free(thread);
}

struct thread *thread_timeline_new(Timeline *timeline, int32_t tid)
{
	struct thread *thread = g_new(struct thread, 1);

	*thread = (struct thread){
		.timeline = timeline,
		.name.tid = tid,
		.calls = g_array_new(false, false, sizeof(struct open_call)),
	};
	thread->queues[QUEUE_LOCKS] =
		(Queue){ .entry_size = sizeof(struct lock_entry), .read = read_lock };
	thread->queues[QUEUE_HEAP] =
		(Queue){ .entry_size = sizeof(struct heap_entry), .read = read_heap };
	thread->queues[QUEUE_CALLS] =
		(Queue){ .entry_size = sizeof(struct call_entry), .read = read_call };
	for (int queue = 0; queue < QUEUES; queue++) {
		thread->queues[queue].owner = thread;
		thread->queues[queue].rank = queue;
	}
	return thread;
}
