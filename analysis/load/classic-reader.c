#include "analysis/load/classic-reader.h"

#include <inttypes.h>

#include "analysis/profile/subject.h"

/* Classic events come in order, so the time of any of them can serve as a watermark. */
#define EVENTS_PER_RELEASE 1024

struct process_key {
	/* Without the vpid context it is 0, and stands for all of the host's processes. */
	int64_t pid;
	const char *host;
};

/* The classic events of one image. */
struct classic_stream {
	struct process_key key;
	Image *image;
	Module *last_module;
	GHashTable *tids;
	uint64_t latest;
	/* This counts the helpers' events. A state dump alone does not make a process. */
	uint64_t events;
	uint64_t acquisitions;
	uint64_t allocations;
	uint64_t calls;
	bool has_locks;
	bool lacks_ip;
	bool lacks_tid;
};

typedef void StreamHandler(struct classic_stream *stream, const Event *event);

struct ClassicReader {
	Profile *profile;
	GHashTable *handlers; /* By event name. */
	GHashTable *subject_handlers;
	GHashTable *current; /* The latest stream of each process. */
	GPtrArray *streams;
};

static void count_event(struct classic_stream *stream, const Event *event)
{
	int32_t tid = event_number(event, "vtid");

	if (tid && g_hash_table_add(stream->tids, GINT_TO_POINTER(tid)))
		thread_table_set_name(stream->image->threads, tid, event_string(event, "procname"));
	stream->events++;
	stream->lacks_tid |= !tid;
}

static void on_lock_call(struct classic_stream *stream, const Event *event)
{
	stream->has_locks = true;
	stream->lacks_ip |= !event_number(event, "ip");
	count_event(stream, event);
}

static void on_acquisition(struct classic_stream *stream, const Event *event)
{
	stream->acquisitions += (int)event_number(event, "status") == 0;
	on_lock_call(stream, event);
}

static void on_allocation(struct classic_stream *stream, const Event *event)
{
	stream->allocations++;
	stream->lacks_ip |= !event_has(event, "ip");
	count_event(stream, event);
}

static void on_call(struct classic_stream *stream, const Event *event)
{
	stream->calls++;
	count_event(stream, event);
}

static void on_name(struct classic_stream *stream, const Event *event)
{
	Process *process = stream->image->process;

	g_free(process->command);
	process->command = g_utf8_make_valid(event_string(event, "procname"), -1);
	stream->image->left_out =
		!selection_has_process(&stream->image->profile->selection, process);
}

static void on_module(struct classic_stream *stream, const Event *event)
{
	uint64_t start = event_number(event, "baddr");
	Module module = {
		.path = (char *)event_string(event, "path"),
		.build_id = "",
		.start = start,
		.end = start + event_number(event, "memsz"),
		.bias_unknown = true,
	};

	stream->last_module = image_define_module(
		stream->image, g_hash_table_size(stream->image->modules) + 1, &module);
}

static void on_build_id(struct classic_stream *stream, const Event *event)
{
	Module *module = stream->last_module;

	if (module && module->start == event_number(event, "baddr")) {
		module->binary = NULL;
		g_free(module->build_id);
		module->build_id = event_hex(event, "build_id");
	}
}

/* The event only starts an image. See classic_reader_add(). */
static void on_state_dump(G_GNUC_UNUSED struct classic_stream *stream,
			  G_GNUC_UNUSED const Event *event)
{
}

ClassicReader *classic_reader_new(Profile *profile)
{
	static const struct {
		const char *name;
		StreamHandler *handler;
	} handlers[] = {
		{ "lttng_ust_pthread:pthread_mutex_lock_req", on_lock_call },
		{ "lttng_ust_pthread:pthread_mutex_lock_acq", on_acquisition },
		{ "lttng_ust_pthread:pthread_mutex_trylock", on_acquisition },
		{ "lttng_ust_pthread:pthread_mutex_unlock", on_lock_call },
		{ "lttng_ust_libc:malloc", on_allocation },
		{ "lttng_ust_libc:calloc", on_allocation },
		{ "lttng_ust_libc:realloc", on_allocation },
		{ "lttng_ust_libc:memalign", on_allocation },
		{ "lttng_ust_libc:posix_memalign", on_allocation },
		{ "lttng_ust_libc:free", count_event },
		{ "lttng_ust_cyg_profile:func_entry", on_call },
		{ "lttng_ust_cyg_profile_fast:func_entry", on_call },
		{ "lttng_ust_cyg_profile:func_exit", count_event },
		{ "lttng_ust_cyg_profile_fast:func_exit", count_event },
		{ "lttng_ust_statedump:start", on_state_dump },
		{ "lttng_ust_statedump:procname", on_name },
		{ "lttng_ust_statedump:bin_info", on_module },
		{ "lttng_ust_statedump:build_id", on_build_id },
		{ "lttng_ust_lib:load", on_module },
		{ "lttng_ust_lib:build_id", on_build_id },
		{ NULL, NULL },
	};
	ClassicReader *reader = g_new(ClassicReader, 1);

	*reader = (ClassicReader){ profile, g_hash_table_new(NULL, NULL),
				   g_hash_table_new(NULL, NULL),
				   g_hash_table_new(g_int64_hash, pair_equal),
				   g_ptr_array_new_with_free_func(g_free) };
	handlers_add(reader->handlers, handlers);
	for_each_subject(subject, profile->subjects)
		handlers_add(reader->subject_handlers, subject->classic_handlers);
	return reader;
}

static struct classic_stream *add_stream(ClassicReader *reader, struct process_key key,
					 const Event *event)
{
	struct classic_stream *stream = g_new0(struct classic_stream, 1);

	stream->key = key;
	stream->image = image_new(reader->profile, key.host, key.pid, event->origin_ns);
	stream->image->process->classic = true;
	image_begin(stream->image, event->timestamp);
	stream->tids = g_hash_table_new(NULL, NULL);
	g_hash_table_add(reader->current, stream);
	g_ptr_array_add(reader->streams, stream);
	return stream;
}

void classic_reader_add(ClassicReader *reader, const Event *event)
{
	StreamHandler *handler =
		g_hash_table_lookup(reader->handlers, GUINT_TO_POINTER(event->name));

	if (!handler)
		return;

	struct process_key key = { (int32_t)event_number(event, "vpid"), event->host };
	struct classic_stream *stream = g_hash_table_lookup(reader->current, &key);

	/* A second state dump for a pid is the only sign of an exec. */
	if (!stream || (handler == on_state_dump && key.pid && stream->last_module))
		stream = add_stream(reader, key, event);
	stream->latest = event->timestamp;
	stream->image->process->ended_ns = event->origin_ns + event->timestamp;
	handler(stream, event);

	ClassicHandler *for_subject =
		g_hash_table_lookup(reader->subject_handlers, GUINT_TO_POINTER(event->name));

	if (for_subject)
		for_subject(stream->image, event);
	if (stream->events % EVENTS_PER_RELEASE == 0)
		subjects_call(reader->profile, release, stream->image, event->timestamp);
}

/* LTTng reports a loss ahead of its packet, so the time at which the loss ended is unknown. */
void classic_reader_skip(ClassicReader *reader)
{
	for_each_item(const struct classic_stream *, stream, reader->streams)
		image_lose(stream->image, UINT64_MAX);
}

/* The process is not freed, because a listener may still refer to it. */
static void leave_out(Profile *profile, const Process *process)
{
	unsigned index;

	if (g_ptr_array_find(profile->processes, process, &index))
		g_ptr_array_add(profile->other_processes,
				g_ptr_array_steal_index(profile->processes, index));
}

static void add_notes(Profile *profile, const struct classic_stream *total, bool lacks_modules)
{
	if (!total->events)
		return;
	profile_note(profile, "classic-events", false,
		     "from classic events: %" PRIu64 " lock acquisitions, %" PRIu64
		     " allocations and %" PRIu64 " calls",
		     total->acquisitions, total->allocations, total->calls);
	if (total->has_locks)
		profile_note(
			profile, "classic-locks", false,
			"classic events have call sites and no stacks, and miss the unlock inside a "
			"condition wait; 'weft record', or the drop-in's 'weft:*' events, have both");
	if (total->lacks_ip || total->lacks_tid || !total->key.pid)
		profile_note(
			profile, "classic-contexts", false,
			"the trace cannot tell %s apart; record with 'lttng add-context -u -t vpid "
			"-t vtid -t ip'",
			total->lacks_ip    ? "call sites"
			: total->lacks_tid ? "threads"
					   : "processes");
	if (lacks_modules)
		profile_note(profile, "classic-modules", false,
			     "addresses have no names; also enable 'lttng_ust_statedump:*'");
}

void classic_reader_finish(ClassicReader *reader, bool is_lossy)
{
	struct classic_stream total = { .key.pid = 1 };
	bool lacks_modules = false;

	for_each_item(struct classic_stream *, stream, reader->streams) {
		Image *image = stream->image;

		image->left_out =
			!selection_has_process(&reader->profile->selection, image->process);
		subjects_call(reader->profile, end_image, image, stream->latest);
		if (is_lossy)
			image_lose(image, UINT64_MAX);
		if (stream->events &&
		    !profile_has_weft_events_for(reader->profile, image->process)) {
			image->process->threads = g_hash_table_size(stream->tids);
			image_finish(image, stream->latest);
			total.key.pid = total.key.pid && stream->key.pid;
			total.events += stream->events;
			total.acquisitions += stream->acquisitions;
			total.allocations += stream->allocations;
			total.calls += stream->calls;
			total.has_locks |= stream->has_locks;
			total.lacks_ip |= stream->lacks_ip;
			total.lacks_tid |= stream->lacks_tid;
			lacks_modules |= !stream->last_module;
		} else {
			if (stream->has_locks && !stream->key.pid)
				profile_note(
					reader->profile, "classic-ignored", false,
					"classic lock events were ignored: without the vpid context, they "
					"cannot be told from those of the processes that have weft:* events");
			leave_out(reader->profile, image->process);
		}
		image_free(image);
		g_hash_table_unref(stream->tids);
	}
	add_notes(reader->profile, &total, lacks_modules);
	g_hash_table_unref(reader->current);
	g_hash_table_unref(reader->handlers);
	g_hash_table_unref(reader->subject_handlers);
	g_ptr_array_unref(reader->streams);
	g_free(reader);
}
