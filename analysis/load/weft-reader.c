#include <inttypes.h>

#include "analysis/profile/reading.h"
#include "weft/clock.h"

/* For traces that do not say so: a process that is traced from its start has an epoch by then. */
#define LATE_NS (200 * NS_PER_MS)

static char *describe(const struct stream *stream)
{
	const Process *process = stream->image->process;
	g_autofree char *program = process_program(process);
	bool several = stream->image->profile->hosts->len > 1;
	g_autofree char *pid = g_strdup_printf("pid %d%s%s", process->pid, several ? " on " : "",
					       several ? process->host : "");

	return *program ? g_strdup_printf("%s (%s)", program, pid) : g_steal_pointer(&pid);
}

static void finish_stream(WeftReader *reader, struct stream *stream)
{
	Gaps *gaps = reader->gaps;
	Process *process = stream->image->process;
	SharedLocks *shared = g_hash_table_lookup(reader->shared, process->host);
	/* An exec into a program that is not traced ends the image long before the process. */
	uint64_t end = stream->executing_since ? stream->executing_since : stream->latest;
	bool is_cut_short = stream->way == BACKEND_RECORD && stream->described && !stream->ended &&
			    !gaps->cut_on_purpose;
	/* A process that is running answers the renewal before a cut with an epoch. */
	bool is_running = gaps->cut_on_purpose && stream->latest >= gaps->renewed;

	reorder_buffer_release(stream->order, UINT64_MAX);
	reader->profile->has_lock_events |= stream->locks_on || !stream->locks_off;
	if (stream->locks_off && !stream->image->left_out)
		examples_add(&reader->without_locks, describe(stream));
	if (stream->executing_since)
		stream->image->end = END_EXECUTED;
	if (is_cut_short)
		subjects_call(lose, stream->image, UINT64_MAX);
	image_finish(stream->image, end);
	if (shared)
		shared_locks_end_image(shared, stream->image, end);
	process->ended_ns = stream->image->origin_ns + stream->latest;
	gaps->late += reorder_buffer_late_records(stream->order);
	process->ended_early = !stream->epoch || (!stream->has_watermark && !stream->ended &&
						  !stream->executing_since && !is_running);
	gaps->has_epoch |= stream->epoch != 0;
	if (!stream->described)
		launches_add_image(reader->launches, process, stream->began, false);
	if (!stream->epoch)
		examples_add(stream->sequence ? &gaps->without_epoch : &gaps->ended_early,
			     describe(stream));
	else if (is_cut_short)
		examples_add(&gaps->cut_short, describe(stream));
	else if (!stream->ended && !stream->executing_since)
		examples_add(is_running ? &gaps->detached : &gaps->without_end, describe(stream));

	g_autofree char *name = describe(stream);

	blind_spots_finish_image(reader->blind_spots, stream->image, stream->executable, name);

	reorder_buffer_free(stream->order);
	image_free(stream->image);
	g_free(stream);
}

/* The drain emits what it has read, so all that is missing is older than this event. */
static void lose(const struct reading *reading)
{
	subjects_call(lose, reading->stream->image, reading->event->timestamp);
}

void reading_reject(const struct reading *reading)
{
	reading->reader->gaps->missing++;
	lose(reading);
}

bool reading_block(const struct reading *reading, struct block *block)
{
	size_t count =
		event_numbers(reading->event, "words", block->words, G_N_ELEMENTS(block->words));

	block->time = reading->time;
	block->size = event_number(reading->event, "size");
	if (block->size > count * 8)
		reading_reject(reading);
	return block->size <= count * 8;
}

static void on_epoch(const struct reading *reading)
{
	struct stream *stream = reading->stream;
	struct record step = { .time = reading->time,
			       .status = event_number(reading->event, "resumed") != 0 };

	if (step.status && stream->epoch) {
		examples_add(&reading->reader->gaps->paused, describe(stream));
		lose(reading);
	}
	if (step.status || !stream->epoch)
		stream->listening_since = reading->event->timestamp;
	if (!stream->epoch && event_number(reading->event, "renewed"))
		stream->starts_mid_epoch = false;
	stream->epoch = MAX(1, event_number(reading->event, "number"));
	reorder_buffer_add(stream->order, STEP_CHECKPOINT_DONE, 0, &step);
}

/*
 * An event that had no number leaves no gap in the sequence, so these are counted instead. The
 * count holds from the first watermark that has passed the moment when the session began to listen.
 */
static void count_unnumbered(const struct reading *reading)
{
	struct stream *stream = reading->stream;
	uint64_t emitted = event_number(reading->event, "unnumbered");
	uint64_t known = stream->unnumbered_before + stream->unnumbered_read;

	if (!stream->epoch || stream->listening_since) {
		stream->unnumbered_before = emitted;
		if (reading->time >= stream->listening_since)
			stream->listening_since = 0;
	} else if (emitted > known) {
		reading->reader->gaps->missing += emitted - known;
		stream->unnumbered_before += emitted - known;
		lose(reading);
	}
}

static void on_watermark(const struct reading *reading)
{
	Process *process = reading->stream->image->process;

	count_unnumbered(reading);
	reading->stream->has_watermark = true;
	process->threads = MAX(process->threads, event_number(reading->event, "threads"));
	reorder_buffer_release(reading->stream->order, reading->time);
	subjects_call(release, reading->stream->image, reading->time);
}

static void on_process(const struct reading *reading)
{
	const Event *event = reading->event;
	struct stream *stream = reading->stream;
	Process *process = stream->image->process;
	uint64_t started = event_number(event, "started");

	if (stream->described)
		return;
	stream->described = true;
	stream->way = event_number(event, "way");
	stream->executable = event_number(event, "executable");
	if (stream->way == BACKEND_RECORD && stream->epoch == 1)
		stream_cover(stream, started);
	process->parent = event_number(event, "parent");
	g_free(process->command);
	process->command = g_utf8_make_valid(event_string(event, "command"), -1);

	bool is_late = event_number(event, "joined") || stream->epoch > 1 ||
		       (!event_has(event, "joined") && stream->began > started + LATE_NS);

	if (stream->starts_mid_epoch)
		examples_add(&reading->reader->gaps->before_epoch, describe(stream));
	else if (is_late)
		examples_add(&reading->reader->gaps->joined_late, describe(stream));
	if (!is_late)
		stream->listening_since = 0;
	launches_add_image(reading->reader->launches, process, started,
			   event_number(event, "joined"));
}

static void on_thread(const struct reading *reading)
{
	contention_name_thread(reading->stream->image->contention, reading->tid,
			       event_string(reading->event, "name"));
}

static void on_module(const struct reading *reading)
{
	const Event *event = reading->event;
	g_autofree char *build_id = event_hex(event, "build_id");
	Module module = {
		.path = (char *)event_string(event, "path"),
		.build_id = build_id,
		.start = event_number(event, "start"),
		.end = event_number(event, "end"),
		.bias = event_number(event, "bias"),
	};

	image_define_module(reading->stream->image, event_number(event, "id"), &module);
}

static void on_stack(const struct reading *reading)
{
	const Event *event = reading->event;
	uint64_t addresses[STACK_DEPTH_MAX];
	uint64_t modules[STACK_DEPTH_MAX] = { 0 };
	size_t depth = event_numbers(event, "addresses", addresses, STACK_DEPTH_MAX);
	uint32_t id = event_number(event, "id");
	RawStack *stack = depth && id > STACK_ID_LOST
				  ? image_define_stack(reading->stream->image, id, depth)
				  : NULL;

	if (!stack)
		return;
	event_numbers(event, "modules", modules, STACK_DEPTH_MAX);
	stack->truncated = event_number(event, "truncated");
	for (size_t i = 0; i < depth; i++)
		stack->frames[i] = (RawFrame){ addresses[i], modules[i] };
}

static void on_launch(const struct reading *reading)
{
	const Event *event = reading->event;
	struct stream *stream = reading->stream;
	enum launch_kind kind = event_number(event, "kind");
	int32_t child = event_number(event, "child");

	if (kind == LAUNCH_SHELL)
		child = launches_any_child_of(stream->image->process->pid);
	if (child == stream->image->process->pid)
		stream->executing_since = kind == LAUNCH_EXEC ? reading->time : 0;
	launches_add(reading->reader->launches, event->host, child, reading->time, kind,
		     event_string(event, "path"), event_number(event, "error"));
}

static void on_bypass(const struct reading *reading)
{
	blind_spots_add_event(reading->reader->blind_spots, reading->stream->image, reading->event);
}

static void on_loss(const struct reading *reading)
{
	uint64_t cause = event_number(reading->event, "cause");

	reading->reader->gaps->lost[MIN(cause, LOSS_CAUSES)] +=
		event_number(reading->event, "count");
	/* The other causes take away names or counts, and no records. */
	if (cause == LOSS_RING_FULL || cause == LOSS_SIGNAL_HANDLER || cause == LOSS_THREAD_TABLE ||
	    cause == LOSS_DURING_EXEC || cause == LOSS_ARENA_DAMAGED || cause >= LOSS_CAUSES)
		lose(reading);
}

static void on_end(const struct reading *reading)
{
	struct stream *stream = reading->stream;

	stream->ended = true;
	stream->image->end = event_number(reading->event, "reason");
	if (stream->image->end == END_DETACHED)
		examples_add(&reading->reader->gaps->detached, describe(stream));
	g_hash_table_remove(reading->reader->streams, stream);
	finish_stream(reading->reader, stream);
}

static gboolean keys_are_equal(const void *first, const void *second)
{
	const struct image_key *a = first;
	const struct image_key *b = second;

	return a->id == b->id && a->host == b->host;
}

static void add_handlers(WeftReader *reader, const NamedHandler *list)
{
	for (; list && list->name; list++)
		g_hash_table_insert(reader->handlers,
				    GUINT_TO_POINTER(g_quark_from_static_string(list->name)),
				    list->handler);
}

WeftReader *weft_reader_new(Profile *profile, Gaps *gaps)
{
	static const NamedHandler handlers[] = {
		{ "weft:epoch", on_epoch },
		{ "weft:watermark", on_watermark },
		{ "weft:process", on_process },
		{ "weft:thread", on_thread },
		{ "weft:module", on_module },
		{ "weft:stack", on_stack },
		{ "weft:launch", on_launch },
		{ "weft:loss", on_loss },
		{ "weft:bypass", on_bypass },
		{ "weft:end", on_end },
		{ NULL, NULL },
	};
	WeftReader *reader = g_new(WeftReader, 1);

	*reader = (WeftReader){
		.profile = profile,
		.gaps = gaps,
		.launches = launches_new(),
		.blind_spots = blind_spots_new(),
		.handlers = g_hash_table_new(NULL, NULL),
		.streams = g_hash_table_new(g_int64_hash, keys_are_equal),
		.shared = g_hash_table_new_full(NULL, NULL, NULL,
						(GDestroyNotify)shared_locks_finish),
	};
	add_handlers(reader, handlers);
	for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++)
		add_handlers(reader, subjects[i]->handlers);
	return reader;
}

/* NULL for an image that has not begun to count. */
static struct stream *get_stream(WeftReader *reader, const Event *event, uint64_t time,
				 bool is_epoch)
{
	struct image_key key = { event_number(event, "image"), event->host };
	struct stream *stream = g_hash_table_lookup(reader->streams, &key);

	if (stream || (reader->gaps->cut_on_purpose && !is_epoch))
		return stream;
	stream = g_new0(struct stream, 1);
	stream->key = key;
	stream->image = image_new(reader->profile, event->host, event_number(event, "pid"),
				  event->origin_ns);
	stream->order = reorder_buffer_new(stream->image->contention);
	stream->began = UINT64_MAX;
	stream_cover(stream, time);
	g_hash_table_add(reader->streams, stream);
	return stream;
}

/* Returns false for an event that was read before: snapshots overlap, and so can sessions. */
static bool follow_sequence(const struct reading *reading)
{
	struct stream *stream = reading->stream;
	uint32_t sequence = event_number(reading->event, "sequence");
	int32_t step = (int32_t)(sequence - stream->sequence);

	if (!sequence) {
		/* The events that name a mode have no number either, and no thread. */
		stream->unnumbered_read += reading->tid != 0;
		return true;
	}
	if (stream->sequence && step <= 0)
		return false;

	/* The count skips 0 when it wraps around. */
	uint32_t missing = stream->sequence ? step - 1 - (sequence < stream->sequence) : 0;

	reading->reader->gaps->missing += missing;
	if (missing)
		lose(reading);
	stream->sequence = sequence;
	return true;
}

bool weft_reader_add(WeftReader *reader, const Event *event, GError **error)
{
	Handler *handler = g_hash_table_lookup(reader->handlers, GUINT_TO_POINTER(event->name));

	if (!handler)
		return true;
	if (handler == on_epoch && event_number(event, "format") > FORMAT_VERSION)
		return fail(error,
			    "the trace has format %" PRIu64 ", and this weft reads up to %d; "
			    "use a newer weft",
			    event_number(event, "format"), FORMAT_VERSION);

	uint64_t time = event_number(event, "time");
	struct stream *stream = get_stream(reader, event, time, handler == on_epoch);
	struct reading reading = { reader, stream, event, time, event_number(event, "tid") };

	if (stream && follow_sequence(&reading)) {
		stream->latest = MAX(stream->latest, time);
		handler(&reading);
	}
	return true;
}

void weft_reader_finish(WeftReader *reader)
{
	g_autoptr(GList) streams = g_hash_table_get_keys(reader->streams);

	g_hash_table_unref(reader->streams);
	for (const GList *stream = streams; stream; stream = stream->next)
		finish_stream(reader, stream->data);
	g_hash_table_unref(reader->shared);
	blind_spots_finish(reader->blind_spots, reader->profile);
	launches_finish(reader->launches, reader->gaps);

	g_autofree char *without_locks = examples_take(&reader->without_locks);

	if (without_locks && reader->profile->has_lock_events)
		profile_note(reader->profile, "locks-partial", false,
			     "the locks of %s were not recorded, for some or all of the time",
			     without_locks);
	g_hash_table_unref(reader->handlers);
	g_free(reader);
}
