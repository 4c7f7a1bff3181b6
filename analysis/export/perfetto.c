#include "analysis/export/perfetto.h"

#include <string.h>

#include "analysis/timeline/thread-key.h"
#include "weft/clock.h"

/* The heap's counter gets two points for each interval, the highest and the last. */
#define HEAP_INTERVAL_MIN_NS (10 * NS_PER_US)

/* Slices on a track must nest. Those that may overlap go to the first free lane of several. */
struct lane {
	TrackId track;
	int64_t free_from_ns;
};

struct point {
	int64_t time_ns;
	uint64_t bytes;
};

struct process {
	TrackId track;
	GHashTable *lanes; /* An array of lanes for each track name. */
	TrackId resident;  /* The counter of its resident size, or 0. */
	TrackId heap;      /* The heap's counter, or 0 until it has a point. */
	bool is_estimated; /* The counter's points are estimates. */
	int64_t interval_start_ns;
	struct point highest;
	struct point last;
};

struct thread {
	ThreadKey key;
	ThreadName name;
	TrackId track;
	int64_t latest_ns; /* The latest time at which one of its slices began or ended. */
};

struct Perfetto {
	Listener listener;
	bool has_calls;
	TimelineLimits limits;
	TimelineFilter *filter;
	Packets *packets;
	uint64_t heap_interval_ns;
	GHashTable *processes;
	GHashTable *threads;
	GHashTable *calls; /* A Label for each frame. */
	GString *text;     /* A buffer for building texts. */
	GPtrArray *omissions;
};

static void free_process(void *process)
{
	g_hash_table_unref(((struct process *)process)->lanes);
	g_free(process);
}

static struct process *get_process(Perfetto *perfetto, const Process *traced)
{
	struct process *process = g_hash_table_lookup(perfetto->processes, traced);

	if (process)
		return process;
	process = g_new0(struct process, 1);
	process->track = traced->pid > 0 ? packets_process_track(perfetto->packets, traced) : 0;
	process->lanes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_array_unref);
	g_hash_table_insert(perfetto->processes, (void *)traced, process);
	return process;
}

static struct thread *get_thread(Perfetto *perfetto, const Process *process, const ThreadName *name)
{
	ThreadKey key = { process, name->tid };
	struct thread *thread = g_hash_table_lookup(perfetto->threads, &key);

	if (thread && (!name->name[0] || strcmp(name->name, thread->name.name) == 0))
		return thread;
	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->key = key;
		g_hash_table_add(perfetto->threads, thread);
	}

	TrackId parent = get_process(perfetto, process)->track;

	thread->name = *name;
	/* A classic trace may lack either id, and to Perfetto a 0 is the kernel's idle task. */
	if (parent && name->tid > 0) {
		thread->track =
			packets_thread_track(perfetto->packets, thread->track, process, name);
	} else if (!thread->track) {
		g_autofree char *track_name = name->tid > 0
						      ? g_strdup_printf("thread %d", name->tid)
						      : g_strdup("unknown threads");

		thread->track = packets_track(perfetto->packets, parent, track_name, false);
	}
	return thread;
}

TrackId perfetto_thread_track(Perfetto *perfetto, const Process *process, const ThreadName *name)
{
	return get_thread(perfetto, process, name)->track;
}

static TrackId find_free_lane(Perfetto *perfetto, const TimelineEvent *event, const char *name)
{
	struct process *process = get_process(perfetto, event->process);
	GArray *lanes = g_hash_table_lookup(process->lanes, name);
	unsigned i = 0;

	if (!lanes) {
		lanes = g_array_new(false, true, sizeof(struct lane));
		g_hash_table_insert(process->lanes, g_strdup(name), lanes);
	}
	while (i < lanes->len && g_array_index(lanes, struct lane, i).free_from_ns > event->time_ns)
		i++;
	if (i == lanes->len)
		g_array_set_size(lanes, i + 1);

	struct lane *lane = &g_array_index(lanes, struct lane, i);

	if (!lane->track)
		lane->track = packets_track(perfetto->packets, process->track, name, false);
	lane->free_from_ns = timeline_event_end_ns(event);
	return lane->track;
}

/* The result lasts until the next call. */
static const char *join(Perfetto *perfetto, const char *first, const char *second)
{
	return g_string_append(g_string_assign(perfetto->text, first), second)->str;
}

static Label function_label(Perfetto *perfetto, const char *category, const Frame *frame)
{
	frame_append_name(frame, g_string_truncate(perfetto->text, 0));
	return packets_label(perfetto->packets, category, perfetto->text->str);
}

/* Adds at most five arguments. */
static void describe_lock(Perfetto *perfetto, Label *label, const TimelineEvent *event)
{
	packets_add_text(perfetto->packets, label, "lock", event->lock);
	packets_add_text(perfetto->packets, label, "kind", wait_kind_of(event->lock_kind)->name);
	packets_add_stack(perfetto->packets, label, "stack", event->stack);
	if (event->reader)
		packets_add_number(perfetto->packets, label, "reader", 1);
	if (event->timed_out || event->unfinished)
		packets_add_number(perfetto->packets, label,
				   event->timed_out ? "timed_out" : "unfinished", 1);
}

static void put_slice(Perfetto *perfetto, TrackId track, const TimelineEvent *event,
		      const Label *label)
{
	packets_begin(perfetto->packets, track, event->time_ns, label);
	packets_end(perfetto->packets, track, timeline_event_end_ns(event));
}

static void put_hold(Perfetto *perfetto, const TimelineEvent *hold)
{
	Label label =
		function_label(perfetto, "hold", hold->stack->frames[stack_first_own(hold->stack)]);

	describe_lock(perfetto, &label, hold);
	if (hold->thread.tid > 0)
		packets_add_number(perfetto->packets, &label, "holder_tid", hold->thread.tid);
	put_slice(perfetto,
		  find_free_lane(perfetto, hold, join(perfetto, "holds of ", hold->lock_group)),
		  hold, &label);
}

/* An arrow can only point at the start of a slice, so each of its ends gets an instant. */
static void put_arrow(Perfetto *perfetto, const TimelineEvent *wait, TrackId waiter)
{
	bool held = wait_kind_has_holder(wait->lock_kind);
	TrackId holder = get_thread(perfetto, wait->holder_process, &wait->holder)->track;
	Label from = packets_label(perfetto->packets, "release",
				   join(perfetto, held ? "unlock " : "wake ", wait->lock));
	Label to = packets_label(perfetto->packets, "resume",
				 join(perfetto, "resume after ", wait->lock));

	from.arrow_begun = to.arrow_ended = packets_new_arrow(perfetto->packets);
	packets_instant(perfetto->packets, holder,
			MIN(wait->released_ns, timeline_event_end_ns(wait)), &from);
	packets_instant(perfetto->packets, waiter, timeline_event_end_ns(wait), &to);
}

/* If a signal handler made calls meanwhile, the wait may not nest among them. */
static void put_on_thread(Perfetto *perfetto, struct thread *thread, const TimelineEvent *wait,
			  const Label *label)
{
	TrackId track = thread->track;

	if (wait->time_ns < thread->latest_ns) {
		g_string_printf(perfetto->text, "waits of thread %d", wait->thread.tid);
		track = find_free_lane(perfetto, wait, perfetto->text->str);
	}
	thread->latest_ns = MAX(thread->latest_ns, timeline_event_end_ns(wait));
	put_slice(perfetto, track, wait, label);
}

static void put_blocking_call(Perfetto *perfetto, const TimelineEvent *call)
{
	const char *kind = wait_kind_of(call->lock_kind)->name;
	g_autofree char *name = g_strjoin(" ", kind, call->lock, NULL);
	Label label = packets_label(perfetto->packets, "blocking", name);

	packets_add_text(perfetto->packets, &label, "kind", kind);
	if (call->lock)
		packets_add_text(perfetto->packets, &label, "object", call->lock);
	packets_add_stack(perfetto->packets, &label, "stack", call->stack);
	if (call->timed_out)
		packets_add_number(perfetto->packets, &label, "timed_out", 1);
	put_on_thread(perfetto, get_thread(perfetto, call->process, &call->thread), call, &label);
}

static void put_wait(Perfetto *perfetto, const TimelineEvent *wait)
{
	struct thread *thread = get_thread(perfetto, wait->process, &wait->thread);
	Label label = packets_label(perfetto->packets,
				    wait_kind_has_holder(wait->lock_kind) ? "lock-wait" : "wait",
				    join(perfetto, "wait for ", wait->lock));

	describe_lock(perfetto, &label, wait);
	if (wait->holder.tid > 0)
		packets_add_number(perfetto->packets, &label, "holder_tid", wait->holder.tid);
	if (wait->holder_stack)
		packets_add_stack(perfetto->packets, &label, "holder_stack", wait->holder_stack);
	put_on_thread(perfetto, thread, wait, &label);
	if (wait->released_ns)
		put_arrow(perfetto, wait, thread->track);
}

/* Spans may overlap each other and their thread's calls, so each name has tracks of its own. */
static void put_application_event(Perfetto *perfetto, const TimelineEvent *event)
{
	TrackId track = get_thread(perfetto, event->process, &event->thread)->track;

	if (event->kind == TIMELINE_SPAN) {
		g_string_printf(perfetto->text, "%s in thread %d", event->span.name,
				event->thread.tid);
		track = find_free_lane(perfetto, event, perfetto->text->str);
	}
	perfetto_put_span(perfetto->packets, track, event);
}

static void put_call(Perfetto *perfetto, const TimelineEvent *event, bool whole)
{
	struct thread *thread = get_thread(perfetto, event->process, &event->thread);

	if (event->kind == TIMELINE_ENTER || whole) {
		Label *label = g_hash_table_lookup(perfetto->calls, event->frame);

		if (!label) {
			label = g_new(Label, 1);
			*label = function_label(perfetto, "call", event->frame);
			g_hash_table_insert(perfetto->calls, (void *)event->frame, label);
		}
		packets_begin(perfetto->packets, thread->track,
			      (int64_t)(event->time_ns - event->duration_ns), label);
	}
	if (event->kind == TIMELINE_EXIT)
		packets_end(perfetto->packets, thread->track, event->time_ns);
	thread->latest_ns = MAX(thread->latest_ns, event->time_ns);
}

static void put_timeline_event(const TimelineEvent *event, G_GNUC_UNUSED unsigned depth, bool whole,
			       void *perfetto)
{
	if (event->kind == TIMELINE_WAIT)
		put_wait(perfetto, event);
	else if (event->kind == TIMELINE_BLOCKING)
		put_blocking_call(perfetto, event);
	else if (event->kind == TIMELINE_HOLD)
		put_hold(perfetto, event);
	else if (event->kind == TIMELINE_SPAN || event->kind == TIMELINE_MARK)
		put_application_event(perfetto, event);
	else
		put_call(perfetto, event, whole);
}

static void put_heap_interval(Perfetto *perfetto, const struct process *process)
{
	/* The highest of many estimates would only show their noise. */
	if (!process->is_estimated && process->highest.bytes != process->last.bytes)
		packets_count(perfetto->packets, process->heap, process->highest.time_ns,
			      process->highest.bytes);
	packets_count(perfetto->packets, process->heap, process->last.time_ns, process->last.bytes);
}

static void update_heap_counter(Perfetto *perfetto, const TimelineEvent *event)
{
	struct process *process = get_process(perfetto, event->process);
	struct point point = { event->time_ns, event->live_bytes };
	uint64_t elapsed = (uint64_t)point.time_ns - (uint64_t)process->interval_start_ns;
	bool is_new = !process->heap || event->sampled != process->is_estimated;

	if (is_new || elapsed >= perfetto->heap_interval_ns) {
		if (process->heap)
			put_heap_interval(perfetto, process);
		if (is_new)
			process->heap =
				packets_track(perfetto->packets, process->track,
					      event->sampled ? "heap (estimated)" : "heap", true);
		process->is_estimated = event->sampled;
		process->interval_start_ns = point.time_ns;
		process->highest = point;
	}
	if (point.bytes > process->highest.bytes)
		process->highest = point;
	process->last = point;
}

static void put_resident_size(Perfetto *perfetto, const TimelineEvent *event)
{
	struct process *process = get_process(perfetto, event->process);

	if (!process->resident)
		process->resident =
			packets_track(perfetto->packets, process->track, "resident", true);
	packets_count(perfetto->packets, process->resident, event->time_ns, event->size);
}

static void on_event(const TimelineEvent *event, void *data)
{
	Perfetto *perfetto = data;

	if (event->kind == TIMELINE_ALLOCATION || event->kind == TIMELINE_FREE)
		update_heap_counter(perfetto, event);
	else if (event->kind == TIMELINE_RESIDENT)
		put_resident_size(perfetto, event);
	else
		timeline_filter_add(perfetto->filter, event);
}

Perfetto *perfetto_new(const TimelineLimits *limits, FILE *stream, const Listener **listener)
{
	Perfetto *perfetto = g_new(Perfetto, 1);
	TimelineLimits limited = *limits;

	limited.depth = limits->depth ? MIN(limits->depth, PERFETTO_DEPTH_MAX) : PERFETTO_DEPTH_MAX;
	*perfetto = (Perfetto){
		.listener = { ~0U, on_event, perfetto, &perfetto->has_calls },
		.limits = *limits,
		.filter = timeline_filter_new(&limited, put_timeline_event, perfetto),
		.packets = packets_new(stream),
		.heap_interval_ns = MAX(limits->min_duration_ns, HEAP_INTERVAL_MIN_NS),
		.processes = g_hash_table_new_full(NULL, NULL, NULL, free_process),
		.threads = thread_key_set_new(g_free),
		.calls = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.text = g_string_new(NULL),
		.omissions = g_ptr_array_new_with_free_func(g_free),
	};
	*listener = &perfetto->listener;
	return perfetto;
}

void perfetto_free(Perfetto *perfetto)
{
	g_ptr_array_unref(perfetto->omissions);
	g_string_free(perfetto->text, true);
	g_hash_table_unref(perfetto->calls);
	g_hash_table_unref(perfetto->threads);
	g_hash_table_unref(perfetto->processes);
	packets_free(perfetto->packets);
	timeline_filter_free(perfetto->filter);
	g_free(perfetto);
}

/* Perfetto counts time from its first event, so a "start" event is put at the time of --from. */
static void put_notes(Perfetto *perfetto, const Profile *profile)
{
	TrackId track = packets_track(perfetto->packets, 0, "weft", false);
	int64_t began_ns = (int64_t)(profile->began_ns + profile->selection.from_ns);
	Label label = packets_label(perfetto->packets, "note", "start");

	packets_instant(perfetto->packets, track, began_ns, &label);
	for (unsigned i = 0; i < profile->notes->len; i++) {
		label = packets_label(perfetto->packets, "note",
				      ((const Note *)profile->notes->pdata[i])->message);
		packets_instant(perfetto->packets, track, began_ns, &label);
	}
	for (unsigned i = 0; i < perfetto->omissions->len; i++) {
		label = packets_label(perfetto->packets, "note", perfetto->omissions->pdata[i]);
		packets_instant(perfetto->packets, track, began_ns, &label);
	}
}

static int compare_tracks(const void *first, const void *second)
{
	TrackId a = ((const struct process *)first)->track;
	TrackId b = ((const struct process *)second)->track;

	return (a > b) - (a < b);
}

PerfettoSummary perfetto_finish(Perfetto *perfetto, const Profile *profile)
{
	g_autoptr(GList) processes =
		g_list_sort(g_hash_table_get_values(perfetto->processes), compare_tracks);

	for (const GList *link = processes; link; link = link->next) {
		const struct process *process = link->data;

		if (process->heap)
			put_heap_interval(perfetto, process);
	}
	perfetto_put_threads(perfetto, perfetto->packets, profile,
			     perfetto->limits.min_duration_ns);

	PerfettoSummary summary = { perfetto->has_calls, packets_events(perfetto->packets),
				    perfetto->omissions };

	perfetto_list_omissions(&profile->selection, &perfetto->limits,
				timeline_filter_counts(perfetto->filter), perfetto->omissions);
	put_notes(perfetto, profile);
	return summary;
}
