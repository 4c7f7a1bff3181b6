#include "analysis/activity/spans.h"

#include "analysis/activity/store.h"

/* A span that covers a moment is looked for among this many that end after it. */
#define SPANS_AHEAD_MAX 4096

/* A thread or a process of one host. */
struct id_key {
	const char *host;
	int64_t id;
};

struct span_thread {
	struct id_key key;
	struct span_thread *same_tid; /* The host's previous thread with this tid. */
	int32_t pid;
	int64_t longest_ns;
	Track spans;
	Track marks;
	Track selected; /* Of struct stretch. They do not overlap. */
};

/* All the spans and marks of a process in order, for the timeline. */
struct span_process {
	struct id_key key;
	Track events;
};

static void free_thread(void *pointer)
{
	struct span_thread *thread = pointer;

	track_deinit(&thread->spans);
	track_deinit(&thread->marks);
	track_deinit(&thread->selected);
	g_free(thread);
}

static void free_process(void *process)
{
	track_deinit(&((struct span_process *)process)->events);
	g_free(process);
}

void spans_init(Store *store)
{
	store->span_threads = g_ptr_array_new_with_free_func(free_thread);
	store->spans_by_tid = g_hash_table_new(pair_hash, pair_equal);
	store->span_processes = g_hash_table_new_full(pair_hash, pair_equal, free_process, NULL);
}

void spans_deinit(Store *store)
{
	g_hash_table_unref(store->span_processes);
	g_hash_table_unref(store->spans_by_tid);
	g_ptr_array_unref(store->span_threads);
}

static struct span_thread *latest_with_tid(const Store *store, const char *host, int32_t tid)
{
	return g_hash_table_lookup(store->spans_by_tid, &(struct id_key){ host, tid });
}

/* A pid of 0, on either side, matches any other. */
static struct span_thread *find_thread(const Store *store, const char *host, int32_t pid,
				       int32_t tid)
{
	struct span_thread *thread = latest_with_tid(store, host, tid);

	while (thread && pid && thread->pid && thread->pid != pid)
		thread = thread->same_tid;
	return thread;
}

static struct span_thread *thread_of_life(const Store *store, const ThreadLife *life)
{
	return find_thread(store, life->process->host, life->process->pid, life->name.tid);
}

static struct span_thread *get_thread(Store *store, const Span *span)
{
	struct span_thread *thread = find_thread(store, span->host, span->pid, span->tid);

	if (thread)
		return thread;
	thread = g_new(struct span_thread, 1);
	*thread = (struct span_thread){ .key = { span->host, span->tid },
					.same_tid = latest_with_tid(store, span->host, span->tid),
					.pid = span->pid };
	track_init(&thread->spans, store->file, sizeof(Span));
	track_init(&thread->marks, store->file, sizeof(Span));
	track_init(&thread->selected, store->file, sizeof(struct stretch));
	g_hash_table_add(store->spans_by_tid, thread);
	g_ptr_array_add(store->span_threads, thread);
	return thread;
}

int64_t spans_event_time(const Event *event)
{
	return store_time_from(event->origin_ns, event->timestamp);
}

int64_t spans_image_time(const Image *image, uint64_t time)
{
	return store_time(image, time);
}

/* Only a damaged trace has its events out of order. */
static void append_in_order(Track *track, const Span *span)
{
	const Span *last = track_last(track);

	if (!last || last->to_ns <= span->to_ns)
		track_append(track, span);
}

static void add_for_timeline(Store *store, const Span *span)
{
	struct id_key key = { span->host, span->pid };
	struct span_process *process = set_get(struct span_process, store->span_processes, &key);

	if (!process->events.file)
		track_init(&process->events, store->file, sizeof(Span));
	append_in_order(&process->events, span);
}

void spans_add(Profile *profile, const Span *span)
{
	Store *store = store_of(profile);

	if (profile->selection.listener)
		add_for_timeline(store, span);
	if (span->kind == SPAN_BEGINNING)
		return;

	struct span_thread *thread = get_thread(store, span);

	thread->longest_ns = MAX(thread->longest_ns, span->to_ns - span->from_ns);
	append_in_order(span->kind == SPAN_MARK ? &thread->marks : &thread->spans, span);
}

void spans_select(Profile *profile, const Span *span)
{
	Track *selected = &get_thread(store_of(profile), span)->selected;
	struct stretch added = { span->to_ns, span->from_ns };
	const struct stretch *last;

	while ((last = track_last(selected)) && last->to >= added.from) {
		added = (struct stretch){ MAX(last->to, added.to), MIN(last->from, added.from) };
		track_remove_last(selected);
	}
	track_append(selected, &added);
}

const Track *spans_selected_of(const Store *store, const ThreadLife *life)
{
	const struct span_thread *thread = thread_of_life(store, life);

	return thread && thread->selected.length ? &thread->selected : NULL;
}

uint64_t spans_selected_ns(const Profile *profile, const char *host, int32_t pid, int32_t tid,
			   int64_t from_ns, int64_t to_ns)
{
	const struct span_thread *thread = find_thread(store_of(profile), host, pid, tid);
	struct stretch stretch;
	uint64_t ns = 0;

	if (!thread || from_ns >= to_ns)
		return 0;
	for (size_t i = track_find(&thread->selected, from_ns);
	     track_read(&thread->selected, i, &stretch) && stretch.from < to_ns && stretch.to; i++)
		ns += MIN(stretch.to, to_ns) - MAX(stretch.from, from_ns);
	return ns;
}

const ThreadLife *span_thread(const Profile *profile, const Span *span)
{
	const struct life *life =
		lives_find(store_of(profile), span->host, span->pid, span->tid, span->to_ns);

	return life ? &life->thread : NULL;
}

/* A record that the file has lost reads as zeroes. */
static bool read_span(const Track *track, size_t index, Span *span)
{
	return track_read(track, index, span) && span->name;
}

static void visit_track(const Track *track, int64_t longest_ns, int64_t from_ns, int64_t to_ns,
			SpanVisitor *visit, void *data)
{
	Span span;

	for (size_t i = track_find(track, MAX(from_ns, 0) - 1);
	     read_span(track, i, &span) && span.to_ns - longest_ns <= to_ns; i++) {
		if (span.from_ns <= to_ns)
			visit(&span, data);
	}
}

void spans_visit(const Profile *profile, const ThreadLife *life, int64_t from_ns, int64_t to_ns,
		 SpanVisitor *visit, void *data)
{
	const struct span_thread *thread = thread_of_life(store_of(profile), life);

	if (thread)
		visit_track(&thread->spans, thread->longest_ns, from_ns, to_ns, visit, data);
}

Span spans_find(const Profile *profile, const ThreadLife *life, int64_t time, const char *name)
{
	const struct span_thread *thread = thread_of_life(store_of(profile), life);
	Span span, found = { 0 };

	if (!thread)
		return found;
	for (size_t i = track_find(&thread->spans, time), end = i + SPANS_AHEAD_MAX;
	     i < end && read_span(&thread->spans, i, &span) &&
	     span.to_ns - thread->longest_ns <= time;
	     i++) {
		if (span.from_ns > time)
			continue;
		if (span.name == name)
			return span;
		if (!found.name)
			found = span;
	}
	return found;
}

void spans_visit_marks(const Profile *profile, const ThreadLife *life, int64_t from_ns,
		       int64_t to_ns, SpanVisitor *visit, void *data)
{
	const struct span_thread *thread = thread_of_life(store_of(profile), life);

	if (thread)
		visit_track(&thread->marks, 0, from_ns, to_ns, visit, data);
}

void spans_visit_all(const Profile *profile, SpanVisitor *visit, void *data)
{
	for_each_item(const struct span_thread *, thread, store_of(profile)->span_threads)
		visit_track(&thread->spans, 0, 0, INT64_MAX, visit, data);
}

/* Without a pid, an event belongs to the image that has its thread. */
static void read_process(const Image *image, int32_t pid, size_t *next, uint64_t time,
			 SpanVisitor *visit, void *data)
{
	const struct span_process *process =
		g_hash_table_lookup(store_of(image->profile)->span_processes,
				    &(struct id_key){ image->process->host, pid });
	Span span;

	if (!process)
		return;
	if (!*next)
		*next = track_find(&process->events, store_time(image, image->began) - 1);
	for (; read_span(&process->events, *next, &span) && span.to_ns <= store_time(image, time);
	     ++*next) {
		if (pid || thread_table_find(image->threads, span.tid))
			visit(&span, data);
	}
}

void spans_read(const Image *image, SpanCursor *cursor, uint64_t time, SpanVisitor *visit,
		void *data)
{
	if (image->process->pid)
		read_process(image, image->process->pid, &cursor->with_pid, time, visit, data);
	read_process(image, 0, &cursor->without_pid, time, visit, data);
}
