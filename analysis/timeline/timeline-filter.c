#include "analysis/timeline/timeline-filter.h"

#include "analysis/timeline/thread-key.h"

struct open_call {
	int64_t time_ns;
	const Frame *frame;
};

struct thread {
	ThreadKey key;
	GArray *calls;     /* The open calls that are within the limits of function and depth. */
	unsigned passed;   /* How many of them have had their entry passed. */
	uint64_t too_deep; /* How many open calls are beyond the depth. */
};

struct TimelineFilter {
	TimelineLimits limits;
	TimelineFilterReader *read;
	void *data;
	GHashTable *threads; /* The threads with open calls, and the latest one. */
	struct thread *latest;
	TimelineFilterCounts counts;
};

static void free_thread(void *thread)
{
	g_array_unref(((struct thread *)thread)->calls);
	g_free(thread);
}

TimelineFilter *timeline_filter_new(const TimelineLimits *limits, TimelineFilterReader *read,
				    void *data)
{
	TimelineFilter *filter = g_new(TimelineFilter, 1);

	*filter = (TimelineFilter){ .limits = *limits,
				    .read = read,
				    .data = data,
				    .threads = thread_key_set_new(free_thread) };
	return filter;
}

void timeline_filter_free(TimelineFilter *filter)
{
	g_hash_table_unref(filter->threads);
	g_free(filter);
}

static struct thread *get_thread(TimelineFilter *filter, const TimelineEvent *event)
{
	ThreadKey key = { event->process, event->thread.tid };
	struct thread *previous = filter->latest;

	if (previous && pair_equal(previous, &key))
		return previous;
	if (previous && previous->calls->len == 0)
		g_hash_table_remove(filter->threads, previous);
	filter->latest = set_get(struct thread, filter->threads, &key);
	if (!filter->latest->calls)
		filter->latest->calls = g_array_new(false, false, sizeof(struct open_call));
	return filter->latest;
}

/* Passes the entries of the open calls, which last at least as long as @event, and then @event. */
static void pass(TimelineFilter *filter, struct thread *thread, const TimelineEvent *event,
		 bool without_entry)
{
	for (; thread->passed < thread->calls->len; thread->passed++) {
		const struct open_call *call =
			&g_array_index(thread->calls, struct open_call, thread->passed);
		TimelineEvent entry = { .kind = TIMELINE_ENTER,
					.process = event->process,
					.thread = event->thread,
					.time_ns = call->time_ns,
					.zero_ns = event->zero_ns,
					.frame = call->frame };

		filter->read(&entry, thread->passed, false, filter->data);
	}
	filter->read(event, thread->passed, without_entry, filter->data);
}

static bool is_named(const Frame *frame, const char *name)
{
	return g_strcmp0(frame->place.function, name) == 0 ||
	       g_strcmp0(frame->place.signature, name) == 0;
}

/* Without traced calls, only its own stack shows that a wait or an allocation is in the function.
 */
static bool has_function(const TimelineEvent *event, const char *name)
{
	for (size_t i = 0; event->stack && event->kind != TIMELINE_FREE && i < event->stack->depth;
	     i++) {
		if (is_named(event->stack->frames[i], name))
			return true;
	}
	return false;
}

static void enter(const TimelineLimits *limits, struct thread *thread, const TimelineEvent *event)
{
	if (limits->depth && thread->calls->len == limits->depth)
		thread->too_deep++;
	else if (!limits->function || event->is_in_span || thread->calls->len ||
		 is_named(event->frame, limits->function))
		g_array_append_vals(thread->calls,
				    &(struct open_call){ event->time_ns, event->frame }, 1);
}

static void leave(TimelineFilter *filter, struct thread *thread, const TimelineEvent *event)
{
	bool is_long = event->duration_ns >= filter->limits.min_duration_ns;
	unsigned count = thread->calls->len;

	if (thread->too_deep) {
		thread->too_deep--;
		filter->counts.deep_calls += is_long;
		filter->counts.short_calls += !is_long;
	} else if (count) {
		bool without_entry = thread->passed < count;

		g_array_set_size(thread->calls, count - 1);
		thread->passed = MIN(thread->passed, count - 1);
		if (is_long || !without_entry)
			pass(filter, thread, event, without_entry);
		else
			filter->counts.short_calls++;
	}
}

static void count_short(TimelineFilterCounts *counts, const TimelineEvent *event)
{
	counts->short_waits += event->kind == TIMELINE_WAIT || event->kind == TIMELINE_BLOCKING;
	counts->short_holds += event->kind == TIMELINE_HOLD;
	counts->short_spans += event->kind == TIMELINE_SPAN ||
			       (event->kind == TIMELINE_MARK && event->span.kind == SPAN_MARK);
}

void timeline_filter_add(TimelineFilter *filter, const TimelineEvent *event)
{
	struct thread *thread = get_thread(filter, event);

	if (event->kind == TIMELINE_ENTER)
		enter(&filter->limits, thread, event);
	else if (event->kind == TIMELINE_EXIT)
		leave(filter, thread, event);
	else if (event->duration_ns < filter->limits.min_duration_ns)
		count_short(&filter->counts, event);
	else if (event->kind == TIMELINE_HOLD)
		filter->read(event, 0, false, filter->data);
	else if (!filter->limits.function || event->is_in_span || thread->calls->len ||
		 has_function(event, filter->limits.function))
		pass(filter, thread, event, false);
}

const TimelineFilterCounts *timeline_filter_counts(const TimelineFilter *filter)
{
	return &filter->counts;
}
