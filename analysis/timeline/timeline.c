#include "analysis/timeline/timeline.h"

#include "analysis/timeline/thread-timeline.h"
#include "weft/clock.h"
#include "weft/hash.h"

/* A trace whose watermarks were not enabled, or were lost, must not be held whole. */
#define ENTRIES_MAX (1 << 22)

/*
 * Classic events wait this long, until it is known whether the process has weft:* events too, and
 * where its modules are.
 */
#define CLASSIC_DELAY_NS (2 * NS_PER_S)

static void add_queues(struct thread_timeline *thread, GPtrArray *queues)
{
	const Image *image = thread->timeline->image;
	ThreadName name = thread_table_name(image->threads, thread->name.tid);

	/* The table forgets a thread that has been quiet. */
	if (name.name[0])
		thread->name = name;
	thread->selected = filter_has_thread(&image->filter, &thread->name);
	for (int queue = 0; queue < QUEUES; queue++)
		g_ptr_array_add(queues, &thread->queues[queue]);
}

/* Returns true if the thread has nothing left, so that it can be removed. */
static gboolean catch_up(G_GNUC_UNUSED void *tid, void *pointer, void *last)
{
	struct thread_timeline *thread = pointer;
	bool idle = thread->calls->len == 0;

	thread_timeline_catch_up(thread, *(const uint64_t *)last);
	for (int queue = 0; queue < QUEUES; queue++)
		idle &= queue_is_empty(&thread->queues[queue]);
	return idle;
}

static void emit_through(Timeline *timeline, uint64_t last, uint64_t reached)
{
	timeline->last_thread = NULL;
	if (profile_has_weft_events_for(timeline->image->profile, timeline->image->process)) {
		g_hash_table_remove_all(timeline->threads);
		timeline->entries = 0;
		return;
	}

	g_autoptr(GPtrArray) queues = g_ptr_array_new();

	for_each_value(struct thread_timeline *, thread, timeline->threads)
		add_queues(thread, queues);
	timeline->entries -= queues_merge((Queue **)queues->pdata, queues->len, last);
	g_hash_table_foreach_remove(timeline->threads, catch_up, &reached);
}

static void *append(Timeline *timeline, int32_t tid, int queue)
{
	if (timeline->entries >= ENTRIES_MAX)
		emit_through(timeline, UINT64_MAX, 0);
	if (!timeline->last_thread || timeline->last_thread->name.tid != tid)
		timeline->last_thread = thread_timeline_get(timeline, tid);
	timeline->entries++;
	return queue_append(&timeline->last_thread->queues[queue]);
}

static void add_interval(const Interval *interval, void *data)
{
	Timeline *timeline = data;

	if (interval->is_selected && !interval->is_summed &&
	    timeline_wants(timeline->image, interval->is_hold ? TIMELINE_HOLD : TIMELINE_WAIT))
		*(Interval *)append(timeline, interval->thread.tid, QUEUE_LOCKS) = *interval;
}

static void add_blocking_call(const BlockingCall *call, void *data)
{
	Timeline *timeline = data;
	BlockingCall cut = *call;

	cut.from = filter_clip(&timeline->image->filter, call->from);
	cut.to = filter_clip(&timeline->image->filter, call->to);
	if (cut.from < cut.to)
		*(BlockingCall *)append(timeline, call->tid, QUEUE_BLOCKING) = cut;
}

static void add_span(const Span *span, void *data)
{
	Timeline *timeline = data;

	*(struct queued_span *)append(timeline, span->tid, QUEUE_SPANS) =
		(struct queued_span){ (uint64_t)span->to_ns - (uint64_t)timeline->image->origin_ns,
				      *span };
}

/* The application's events reach the trace before weft's, so they have waited in the store. */
static void add_spans(Timeline *timeline, uint64_t time)
{
	const Image *image = timeline->image;

	if (!image->is_shared &&
	    (timeline_wants(image, TIMELINE_SPAN) || timeline_wants(image, TIMELINE_MARK)))
		spans_read(image, &timeline->spans, time, add_span, timeline);
}

static Timeline *timeline_of(const Image *image)
{
	return image_state(image, &timeline_subject);
}

static unsigned hash_ids(const void *ids)
{
	return (unsigned)(*(const uint64_t *)ids * HASH_MULTIPLIER >> 32);
}

static void begin_image(Image *image)
{
	const Listener *listener = image->profile->selection.listener;
	Timeline *timeline = timeline_of(image);

	if (!listener || image->left_out)
		return;
	if (!timeline) {
		timeline = image_set_state(image, &timeline_subject, g_new(Timeline, 1));
		*timeline = (Timeline){
			.image = image,
			.listener = listener,
			.stacks = g_hash_table_new(NULL, NULL),
			.causes = g_hash_table_new_full(hash_ids, g_int64_equal, g_free, NULL),
			.locks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
			.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_timeline_free),
		};
	}
	if (timeline_wants(image, TIMELINE_WAIT) || timeline_wants(image, TIMELINE_HOLD))
		contention_observe(contention_of(image), add_interval, timeline);
	if (timeline_wants(image, TIMELINE_BLOCKING))
		activity_observe_calls(image, add_blocking_call, timeline);
}

void timeline_add(Image *image, const RawTimelineEvent *event)
{
	Timeline *timeline = timeline_of(image);

	if (!timeline)
		return;
	if (event->kind == TIMELINE_ENTER && timeline->listener->has_calls)
		*timeline->listener->has_calls = true;
	if (event->kind == TIMELINE_ENTER || event->kind == TIMELINE_EXIT)
		*(struct queued_call *)append(timeline, event->tid, QUEUE_CALLS) =
			(struct queued_call){ event->time, event->frame,
					      event->kind == TIMELINE_EXIT, event->unfinished };
	else if (filter_has_time(&image->filter, event->time))
		*(RawTimelineEvent *)append(timeline, event->tid, QUEUE_HEAP) = *event;
}

void timeline_add_resident_size(const Image *image, uint64_t time, uint64_t size)
{
	const Timeline *timeline = timeline_of(image);

	if (!timeline || !timeline_wants(image, TIMELINE_RESIDENT) ||
	    !filter_has_time(&image->filter, time))
		return;
	timeline->listener->on_event(&(TimelineEvent){ .kind = TIMELINE_RESIDENT,
						       .process = image->process,
						       .time_ns = timeline_epoch_ns(timeline, time),
						       .zero_ns = image->profile->began_ns,
						       .size = size },
				     timeline->listener->data);
}

void timeline_share(Image *image, int32_t tid, Image *sweep_image, LateSweep *advance, void *sweep)
{
	Timeline *timeline = timeline_of(image);
	Timeline *sweep_timeline = timeline_of(sweep_image);

	if (!sweep_timeline->backlog) {
		sweep_timeline->backlog = backlog_new(sweep_timeline->listener);
		sweep_timeline->processes = g_hash_table_new(NULL, NULL);
	}
	g_hash_table_insert(sweep_timeline->processes, GINT_TO_POINTER(tid), image->process);
	if (timeline) {
		timeline->advance = advance;
		timeline->shared = sweep;
		timeline->backlog = sweep_timeline->backlog;
	}
}

static void release(Image *image, uint64_t watermark)
{
	Timeline *timeline = timeline_of(image);

	if (!timeline || !watermark)
		return;
	if (image->process->classic &&
	    (uint64_t)timeline_epoch_ns(timeline, watermark) - (uint64_t)image->process->began_ns <
		    CLASSIC_DELAY_NS)
		return;
	add_spans(timeline, watermark - 1);
	emit_through(timeline, watermark - 1, watermark - 1);
	if (timeline->shared)
		timeline->advance(timeline->shared, watermark);
	else if (timeline->backlog)
		backlog_release(timeline->backlog, timeline_epoch_ns(timeline, watermark - 1));
}

static void finish_image(Image *image, uint64_t time)
{
	Timeline *timeline = timeline_of(image);

	if (!timeline)
		return;
	add_spans(timeline, time);
	emit_through(timeline, UINT64_MAX, time);
	for_each_value(struct thread_timeline *, thread, timeline->threads)
		thread_timeline_finish(thread, time);
	if (timeline->backlog && !timeline->shared)
		backlog_release(timeline->backlog, INT64_MAX);
}

static void free_state(void *state)
{
	Timeline *timeline = state;

	if (timeline->backlog && !timeline->shared)
		backlog_free(timeline->backlog);
	g_clear_pointer(&timeline->processes, g_hash_table_unref);
	g_hash_table_unref(timeline->threads);
	g_hash_table_unref(timeline->stacks);
	g_hash_table_unref(timeline->causes);
	g_hash_table_unref(timeline->locks);
	g_free(timeline);
}

const Subject timeline_subject = {
	.begin_image = begin_image,
	.release = release,
	.finish_image = finish_image,
	.free_state = free_state,
};
