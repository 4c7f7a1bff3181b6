#include "analysis/load/weft-reader.h"

#include <inttypes.h>

#include "analysis/bypass/blind-spots.h"
#include "analysis/load/launches.h"
#include "analysis/profile/subject.h"
#include "weft/clock.h"

/*
 * Older traces do not say whether the session joined a process late. One that is traced from its
 * start has its first epoch within this time.
 */
#define LATE_NS (200 * NS_PER_MS)

struct image_key {
	uint64_t id;
	const char *host;
};

/* The events of one image. */
struct stream {
	struct image_key key;
	WeftReader *reader;
	Image *image;
	enum backend backend;
	uint64_t executing_since; /* It has called exec, and has not said that it failed. */
	/* In the drop-in, threads emit some events themselves, and the drain only counts them. */
	uint64_t unnumbered_read;
	uint64_t unnumbered_before; /* Those that this trace is not expected to have. */
	uint64_t listening_since;   /* While this is not 0, @unnumbered_before is not known. */
	uint32_t sequence;
	uint32_t epoch;
	uint32_t executable;
	bool described;
	bool has_watermark; /* The drain has finished a pass. */
	bool ended;
};

struct WeftReader {
	Profile *profile;
	Gaps *gaps;
	GArray *launches;
	BlindSpots *blind_spots;
	GHashTable *handlers;
	GQuark outage; /* The name of the only event that belongs to no image. */
	GHashTable *streams;
	GHashTable *skipped; /* The keys of images that waited before their first epoch. */
};

static char *describe(const struct stream *stream)
{
	return process_describe(stream->image->process, stream->image->profile);
}

/*
 * An image says what it runs in its first epoch, and is selected or left out only then. Its figures
 * reach the profile later than that.
 */
static void identify(struct stream *stream)
{
	Image *image = stream->image;
	const Module *module = stream->described ? image_module(image, stream->executable) : NULL;

	if (module && *module->path)
		image->process->executable = profile_intern(image->profile, g_strdup(module->path));
	image->left_out = !selection_has_process(&image->profile->selection, image->process);
}

static void finish_stream(struct stream *stream)
{
	WeftReader *reader = stream->reader;
	Gaps *gaps = reader->gaps;
	Process *process = stream->image->process;
	/* An exec into a program that is not traced ends the image long before the process. */
	uint64_t end = stream->executing_since ? stream->executing_since : stream->image->latest;
	bool is_cut_short = stream->backend == BACKEND_RECORD && stream->described &&
			    !stream->ended && !gaps->is_piece;
	/* Before weft cuts a piece, it asks for a new epoch. A process that is running answers. */
	bool is_running = gaps->is_piece && stream->image->latest >= gaps->renewed;

	identify(stream);
	subjects_call(reader->profile, end_image, stream->image, end);
	if (stream->executing_since)
		stream->image->end = END_EXECUTED;
	if (is_cut_short)
		image_lose(stream->image, UINT64_MAX);
	image_finish(stream->image, end);
	process->ended_ns = stream->image->origin_ns + stream->image->latest;
	gaps->late += stream->image->late_records;
	gaps->missing += stream->image->rejected_events;
	process->ended_early = !stream->epoch || (!stream->has_watermark && !stream->ended &&
						  !stream->executing_since && !is_running);
	gaps->has_epoch |= stream->epoch != 0;
	if (!stream->described)
		launches_add_image(reader->launches, process, stream->image->began, false);
	if (!stream->epoch)
		examples_add(stream->sequence ? &gaps->without_epoch : &gaps->ended_early,
			     describe(stream));
	else if (is_cut_short)
		examples_add(&gaps->cut_short, describe(stream));
	else if (!stream->ended && !stream->executing_since)
		examples_add(is_running ? &gaps->detached : &gaps->without_end, describe(stream));

	g_autofree char *name = describe(stream);

	blind_spots_finish_image(reader->blind_spots, stream->image, stream->executable, name);

	image_free(stream->image);
	g_free(stream);
}

static void on_epoch(const Reading *reading)
{
	struct stream *stream = reading->stream;
	bool resumed = event_number(reading->event, "resumed");

	if (resumed && stream->epoch) {
		examples_add(&stream->reader->gaps->paused, describe(stream));
		reading_lose(reading);
	}
	if (resumed || !stream->epoch)
		stream->listening_since = reading->event->timestamp;
	if (!stream->epoch && event_number(reading->event, "renewed"))
		stream->image->starts_mid_epoch = false;
	stream->epoch = MAX(1, event_number(reading->event, "number"));
	subjects_call(reading->image->profile, begin_epoch, reading);
}

/*
 * An event without a sequence number leaves no gap in the sequence when it is lost, so these events
 * are counted instead. The count is valid from the first watermark after the moment at which the
 * session began to listen.
 */
static void count_unnumbered(const Reading *reading)
{
	struct stream *stream = reading->stream;
	uint64_t emitted = event_number(reading->event, "unnumbered");
	uint64_t known = stream->unnumbered_before + stream->unnumbered_read;

	if (!stream->epoch || stream->listening_since) {
		stream->unnumbered_before = emitted;
		if (reading->time >= stream->listening_since)
			stream->listening_since = 0;
	} else if (emitted > known) {
		stream->reader->gaps->missing += emitted - known;
		stream->unnumbered_before += emitted - known;
		reading_lose(reading);
	}
}

static void on_watermark(const Reading *reading)
{
	struct stream *stream = reading->stream;
	Process *process = reading->image->process;

	count_unnumbered(reading);
	stream->has_watermark = true;
	process->threads = MAX(process->threads, event_number(reading->event, "threads"));
	subjects_call(reading->image->profile, release, reading->image, reading->time);
}

static void on_process(const Reading *reading)
{
	struct stream *stream = reading->stream;
	const Event *event = reading->event;
	Process *process = stream->image->process;
	uint64_t started = event_number(event, "started");

	if (stream->described)
		return;
	stream->described = true;
	stream->backend = event_number(event, "way");
	stream->executable = event_number(event, "executable");
	if (stream->backend == BACKEND_RECORD && stream->epoch == 1)
		image_cover(stream->image, started);
	process->parent = event_number(event, "parent");
	g_free(process->command);
	process->command = g_utf8_make_valid(event_string(event, "command"), -1);
	identify(stream);

	/* A drop-in's thread can wait before the drain's first pass, and a piece omits that. */
	bool joined = event_number(event, "joined") ||
		      (stream->epoch == 1 &&
		       g_hash_table_contains(stream->reader->skipped, &stream->key));
	bool is_late = joined || stream->epoch > 1 ||
		       (!event_has(event, "joined") && stream->image->began > started + LATE_NS);

	if (stream->image->starts_mid_epoch)
		examples_add(&stream->reader->gaps->before_epoch, describe(stream));
	else if (is_late)
		examples_add(&stream->reader->gaps->joined_late, describe(stream));
	stream->image->was_joined |= joined;
	if (!is_late)
		stream->listening_since = 0;
	launches_add_image(stream->reader->launches, process, started, joined);
}

static void on_thread(const Reading *reading)
{
	Image *image = reading->image;
	Profile *profile = image->profile;

	thread_table_set_name(image->threads, reading->tid, event_string(reading->event, "name"));
	if (!image->filter.thread || image->left_out)
		return;

	ThreadName thread = thread_table_name(image->threads, reading->tid);

	profile->has_selected_thread |= filter_has_thread(&image->filter, &thread);
	if (*thread.name)
		examples_add(&profile->thread_names, g_strdup(thread.name));
}

static void on_module(const Reading *reading)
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

	image_define_module(reading->image, event_number(event, "id"), &module);
}

static void on_stack(const Reading *reading)
{
	const Event *event = reading->event;
	uint64_t addresses[STACK_DEPTH_MAX];
	uint64_t modules[STACK_DEPTH_MAX] = { 0 };
	size_t depth = event_numbers(event, "addresses", addresses, STACK_DEPTH_MAX);
	uint32_t id = event_number(event, "id");
	RawStack *stack =
		depth && id > STACK_ID_LOST ? image_define_stack(reading->image, id, depth) : NULL;

	if (!stack) {
		image_redefine_stack(reading->image, id);
		return;
	}
	event_numbers(event, "modules", modules, STACK_DEPTH_MAX);
	stack->truncated = event_number(event, "truncated");
	for (size_t i = 0; i < depth; i++)
		stack->frames[i] = image_frame(reading->image, addresses[i], (uint16_t)modules[i]);
}

static void on_jit_symbol(const Reading *reading)
{
	const Event *event = reading->event;

	jit_ranges_add(reading->image->jit, event_number(event, "start"),
		       event_number(event, "size"), event_string(event, "name"));
}

static void on_launch(const Reading *reading)
{
	struct stream *stream = reading->stream;
	const Event *event = reading->event;
	enum launch_kind kind = event_number(event, "kind");
	int32_t child = event_number(event, "child");

	if (kind == LAUNCH_SHELL)
		child = launches_any_child_of(stream->image->process->pid);
	if (child == stream->image->process->pid)
		stream->executing_since = kind == LAUNCH_EXEC ? reading->time : 0;
	launches_add(stream->reader->launches, event->host, child, reading->time, kind,
		     event_string(event, "path"), event_number(event, "error"));
}

static void on_bypass(const Reading *reading)
{
	blind_spots_add_event(reading->stream->reader->blind_spots, reading->image, reading->event);
}

static void on_loss(const Reading *reading)
{
	uint64_t cause = event_number(reading->event, "cause");

	reading->stream->reader->gaps->lost[MIN(cause, LOSS_CAUSES)] +=
		event_number(reading->event, "count");
	/* The other causes lose only names or counts, and no records. */
	if (cause == LOSS_RING_FULL || cause == LOSS_SIGNAL_HANDLER || cause == LOSS_THREAD_TABLE ||
	    cause == LOSS_DURING_EXEC || cause == LOSS_ARENA_DAMAGED || cause >= LOSS_CAUSES)
		reading_lose(reading);
}

static void on_end(const Reading *reading)
{
	struct stream *stream = reading->stream;

	stream->ended = true;
	stream->image->end = event_number(reading->event, "reason");
	if (stream->image->end == END_DETACHED)
		examples_add(&stream->reader->gaps->detached, describe(stream));
	g_hash_table_remove(stream->reader->streams, stream);
	finish_stream(stream);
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
		{ "weft:jit_symbol", on_jit_symbol },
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
		.outage = g_quark_from_static_string("weft:outage"),
		.streams = g_hash_table_new(g_int64_hash, pair_equal),
		.skipped = g_hash_table_new_full(g_int64_hash, pair_equal, g_free, NULL),
	};
	handlers_add(reader->handlers, handlers);
	for_each_subject(subject, profile->subjects)
		handlers_add(reader->handlers, subject->handlers);
	return reader;
}

/* In a piece an image counts only from its first epoch, so this returns NULL before that. */
static struct stream *get_stream(WeftReader *reader, const Event *event, uint64_t time,
				 bool is_epoch)
{
	struct image_key key = { event_number(event, "image"), event->host };
	struct stream *stream = g_hash_table_lookup(reader->streams, &key);

	if (stream)
		return stream;
	if (reader->gaps->starts_at_epoch && !is_epoch) {
		if (!event_number(event, "sequence") && event_number(event, "tid"))
			g_hash_table_add(reader->skipped, g_memdup2(&key, sizeof key));
		return NULL;
	}
	stream = g_new0(struct stream, 1);
	stream->key = key;
	stream->reader = reader;
	stream->image = image_new(reader->profile, event->host, event_number(event, "pid"),
				  event->origin_ns);
	image_cover(stream->image, time);
	g_hash_table_add(reader->streams, stream);
	return stream;
}

/* Returns false for an event that was read before: snapshots overlap, and so can sessions. */
static bool follow_sequence(const Reading *reading)
{
	struct stream *stream = reading->stream;
	uint32_t sequence = event_number(reading->event, "sequence");
	int32_t step = (int32_t)(sequence - stream->sequence);

	if (!sequence) {
		/* Events that name a mode are unnumbered too, but have no thread. */
		stream->unnumbered_read += reading->tid != 0;
		return true;
	}
	if (stream->sequence && step <= 0)
		return false;

	/* The count skips 0 when it wraps around. */
	uint32_t missing = stream->sequence ? step - 1 - (sequence < stream->sequence) : 0;

	stream->reader->gaps->missing += missing;
	if (missing)
		reading_lose(reading);
	stream->sequence = sequence;
	return true;
}

bool weft_reader_add(WeftReader *reader, const Event *event, GError **error)
{
	Handler *handler = g_hash_table_lookup(reader->handlers, GUINT_TO_POINTER(event->name));

	if (event->name == reader->outage)
		outages_add_event(&reader->gaps->outages, reader->profile, event);
	if (!handler)
		return true;
	if (handler == on_epoch && event_number(event, "format") > FORMAT_VERSION)
		return fail(error,
			    "the trace has format %" PRIu64 ", and this weft reads up to %d; "
			    "use a newer weft",
			    event_number(event, "format"), FORMAT_VERSION);

	uint64_t time = event_number(event, "time");
	struct stream *stream = get_stream(reader, event, time, handler == on_epoch);

	if (!stream)
		return true;

	Reading reading = { stream, stream->image, event, time, .tid = event_number(event, "tid") };

	if (follow_sequence(&reading)) {
		stream->image->latest = MAX(stream->image->latest, time);
		reading.is_before_epoch = !stream->epoch && stream->sequence;
		handler(&reading);
	}
	return true;
}

void weft_reader_finish(WeftReader *reader)
{
	g_autoptr(GList) streams = g_hash_table_get_keys(reader->streams);

	g_hash_table_unref(reader->streams);
	g_hash_table_unref(reader->skipped);
	for (const GList *stream = streams; stream; stream = stream->next)
		finish_stream(stream->data);
	launches_finish(reader->launches, reader->gaps);
	subjects_call(reader->profile, end_weft_images, reader->profile);
	blind_spots_finish(reader->blind_spots, reader->profile);
	g_hash_table_unref(reader->handlers);
	g_free(reader);
}
