#include "analysis/timeline/thread-timeline.h"

struct open_call {
	uint64_t time;
	const Frame *frame;
};

/* A name is cached only once its id is defined, which after a loss may be in the next epoch. */
static bool is_defined(const Timeline *timeline, uint32_t id)
{
	return id <= STACK_ID_LOST || image_stack(timeline->image, id);
}

static const Stack *cached_stack(const Timeline *timeline, uint32_t id)
{
	const Stack *stack = g_hash_table_lookup(timeline->stacks, GUINT_TO_POINTER(id));

	if (stack)
		return stack;
	stack = symbolize_stack(timeline->image, id);
	if (is_defined(timeline, id))
		g_hash_table_insert(timeline->stacks, GUINT_TO_POINTER(id), (void *)stack);
	return stack;
}

static const Stack *cached_cause(const Timeline *timeline, Cause cause)
{
	uint64_t ids = (uint64_t)cause.stack << 32 | cause.site;
	const Stack *stack = g_hash_table_lookup(timeline->causes, &ids);

	if (stack)
		return stack;
	stack = lock_naming_cause(timeline->image, cause);
	if (is_defined(timeline, cause.stack) && is_defined(timeline, cause.site))
		g_hash_table_insert(timeline->causes, g_memdup2(&ids, sizeof ids), (void *)stack);
	return stack;
}

static const LockName *cached_lock(const Timeline *timeline, const LockStats *stats)
{
	LockName *name = g_hash_table_lookup(timeline->locks, stats);

	if (name && (name->origin_site || stats->origin.lock.module ||
		     !image_stack(timeline->image, stats->origin.site)))
		return name;
	name = g_new(LockName, 1);
	*name = lock_naming_name(timeline->image, &stats->origin);
	g_hash_table_insert(timeline->locks, (void *)stats, name);
	return name;
}

static void emit(const Timeline *timeline, TimelineEvent *event)
{
	event->zero_ns = timeline->image->profile->began_ns;
	event->is_in_span = timeline->image->profile->under_is_span;
	if (!(timeline->listener->kinds & TIMELINE_BIT(event->kind)))
		return;
	if (timeline->backlog)
		backlog_add(timeline->backlog, event);
	else
		timeline->listener->on_event(event, timeline->listener->data);
}

static bool is_in_span(const struct thread_timeline *thread, uint64_t time)
{
	return filter_has_span(&thread->timeline->image->filter, thread->name.tid, time);
}

static TimelineEvent describe(const struct thread_timeline *thread, TimelineEventKind kind,
			      uint64_t time)
{
	return (TimelineEvent){ .kind = kind,
				.process = thread->timeline->image->process,
				.thread = thread->name,
				.time_ns = timeline_epoch_ns(thread->timeline, time) };
}

void thread_timeline_catch_up(struct thread_timeline *thread, uint64_t time)
{
	const Timeline *timeline = thread->timeline;

	if (!thread->selected || time < timeline->image->filter.from)
		return;
	for (; thread->calls_emitted < thread->calls->len; thread->calls_emitted++) {
		struct open_call *call =
			&g_array_index(thread->calls, struct open_call, thread->calls_emitted);

		if (call->time > timeline->image->filter.to)
			return;
		call->time = MAX(call->time, timeline->image->filter.from);

		TimelineEvent event = describe(thread, TIMELINE_ENTER, call->time);

		event.frame = call->frame;
		emit(timeline, &event);
	}
}

static void close_call(struct thread_timeline *thread, uint64_t time, bool unfinished)
{
	const Timeline *timeline = thread->timeline;
	unsigned index = thread->calls->len - 1;
	const struct open_call *call = &g_array_index(thread->calls, struct open_call, index);

	thread_timeline_catch_up(thread, time);
	if (index < thread->calls_emitted) {
		uint64_t end = MAX(MIN(time, timeline->image->filter.to), call->time);
		TimelineEvent event = describe(thread, TIMELINE_EXIT, end);

		event.frame = call->frame;
		event.duration_ns = end - call->time;
		event.unfinished = unfinished || time > timeline->image->filter.to;
		emit(timeline, &event);
		thread->calls_emitted = index;
	}
	g_array_set_size(thread->calls, index);
}

void thread_timeline_finish(struct thread_timeline *thread, uint64_t time)
{
	while (thread->calls->len)
		close_call(thread, MAX(time, thread->latest), true);
}

static void read_call(void *owner, const void *pointer)
{
	const struct queued_call *entry = pointer;
	struct thread_timeline *thread = owner;
	struct open_call call = { MAX(entry->time, thread->latest), entry->frame };

	thread->latest = call.time;
	if (entry->is_exit) {
		if (thread->calls->len)
			close_call(thread, call.time, entry->unfinished);
		return;
	}
	if (!thread->calls->len && !is_in_span(thread, call.time))
		return;
	g_array_append_val(thread->calls, call);
	thread_timeline_catch_up(thread, call.time);
}

static void read_heap(void *owner, const void *pointer)
{
	const RawTimelineEvent *entry = pointer;
	struct thread_timeline *thread = owner;
	TimelineEvent event = describe(thread, entry->kind, entry->time);

	if (!thread->selected || !is_in_span(thread, entry->time))
		return;
	thread_timeline_catch_up(thread, entry->time);
	if (entry->kind == TIMELINE_ALLOCATION || entry->stack)
		event.stack = cached_stack(thread->timeline, entry->stack);
	event.address = entry->address;
	event.size = entry->size;
	event.live_bytes = entry->live_bytes;
	event.sampled = entry->sampled;
	emit(thread->timeline, &event);
}

static const Process *process_of(const Timeline *timeline, int32_t tid)
{
	const Process *process =
		timeline->processes ? g_hash_table_lookup(timeline->processes, GINT_TO_POINTER(tid))
				    : NULL;

	return process ? process : timeline->image->process;
}

/* The sweep has already applied the selection to waits and holds. */
static void read_lock(void *owner, const void *entry)
{
	const Interval *interval = entry;
	struct thread_timeline *thread = owner;
	Timeline *timeline = thread->timeline;
	const LockName *name = cached_lock(timeline, interval->stats);

	if (name->is_lttng)
		return;

	TimelineEvent event = {
		.kind = interval->is_hold ? TIMELINE_HOLD : TIMELINE_WAIT,
		.process = process_of(timeline, interval->thread.tid),
		.thread = interval->thread,
		.time_ns = timeline_epoch_ns(timeline, interval->from),
		.duration_ns = interval->to - interval->from,
		.stack = interval->is_hold ? cached_cause(timeline, interval->cause)
					   : cached_stack(timeline, interval->cause.stack),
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

	/* A cause with neither id is named as a thread's exit, which is right only for a join. */
	if (interval->holder_cause.stack || interval->holder_cause.site ||
	    (interval->holder.tid && wait_kind_is_for_thread(event.lock_kind)))
		event.holder_stack = cached_cause(timeline, interval->holder_cause);
	thread_timeline_catch_up(thread, interval->to);
	emit(timeline, &event);
}

static void read_blocking(void *owner, const void *entry)
{
	const BlockingCall *call = entry;
	struct thread_timeline *thread = owner;
	TimelineEvent event = describe(thread, TIMELINE_BLOCKING, call->from);

	if (!thread->selected || !is_in_span(thread, call->to))
		return;
	thread_timeline_catch_up(thread, call->to);
	event.duration_ns = call->to - call->from;
	event.stack = cached_stack(thread->timeline, call->stack);
	event.lock = call->object;
	event.lock_kind = call->kind;
	event.timed_out = call->timed_out;
	emit(thread->timeline, &event);
}

static void read_span(void *owner, const void *pointer)
{
	const struct queued_span *entry = pointer;
	struct thread_timeline *thread = owner;
	const Image *image = thread->timeline->image;
	bool is_whole = entry->span.kind == SPAN_WHOLE;
	uint64_t from = entry->time - MIN(span_length(&entry->span), entry->time);
	TimelineEvent event = describe(thread, is_whole ? TIMELINE_SPAN : TIMELINE_MARK,
				       filter_clip(&image->filter, from));

	if (!thread->selected || entry->time < image->filter.from || from > image->filter.to ||
	    !is_in_span(thread, from))
		return;
	thread_timeline_catch_up(thread, entry->time);
	event.duration_ns =
		filter_clip(&image->filter, entry->time) - filter_clip(&image->filter, from);
	event.unfinished = entry->time > image->filter.to;
	event.profile = image->profile;
	event.span = entry->span;
	emit(thread->timeline, &event);
}

void thread_timeline_free(void *pointer)
{
	struct thread_timeline *thread = pointer;

	for (int queue = 0; queue < QUEUES; queue++)
		queue_clear(&thread->queues[queue]);
	g_array_unref(thread->calls);
	g_free(thread);
}

struct thread_timeline *thread_timeline_get(Timeline *timeline, int32_t tid)
{
	struct thread_timeline *thread =
		g_hash_table_lookup(timeline->threads, GINT_TO_POINTER(tid));

	if (thread)
		return thread;
	thread = g_new(struct thread_timeline, 1);
	*thread = (struct thread_timeline){
		.timeline = timeline,
		.name.tid = tid,
		.queues = {
			{ sizeof(Interval), read_lock, thread, .rank = QUEUE_LOCKS },
			{ sizeof(BlockingCall), read_blocking, thread, .rank = QUEUE_BLOCKING },
			{ sizeof(RawTimelineEvent), read_heap, thread, .rank = QUEUE_HEAP },
			{ sizeof(struct queued_span), read_span, thread, .rank = QUEUE_SPANS },
			{ sizeof(struct queued_call), read_call, thread, .rank = QUEUE_CALLS },
		},
		.calls = g_array_new(false, false, sizeof(struct open_call)),
	};
	g_hash_table_insert(timeline->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}
