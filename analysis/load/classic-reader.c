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

struct source {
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

typedef void SourceHandler(struct source *source, const Event *event);

struct ClassicReader {
	Profile *profile;
	GHashTable *handlers; /* By event name. */
	GHashTable *subject_handlers;
	GHashTable *current;
	GPtrArray *sources;
};

static void count_event(struct source *source, const Event *event)
{
	int32_t tid = event_number(event, "vtid");

	if (tid && g_hash_table_add(source->tids, GINT_TO_POINTER(tid)))
		thread_table_set_name(source->image->threads, tid, event_string(event, "procname"));
	source->events++;
	source->lacks_tid |= !tid;
}

static void on_lock_call(struct source *source, const Event *event)
{
	source->has_locks = true;
	source->lacks_ip |= !event_number(event, "ip");
	count_event(source, event);
}

static void on_acquisition(struct source *source, const Event *event)
{
	source->acquisitions += (int)event_number(event, "status") == 0;
	on_lock_call(source, event);
}

static void on_allocation(struct source *source, const Event *event)
{
	source->allocations++;
	source->lacks_ip |= !event_has(event, "ip");
	count_event(source, event);
}

static void on_call(struct source *source, const Event *event)
{
	source->calls++;
	count_event(source, event);
}

static void on_name(struct source *source, const Event *event)
{
	Process *process = source->image->process;

	g_free(process->command);
	process->command = g_utf8_make_valid(event_string(event, "procname"), -1);
}

static void on_module(struct source *source, const Event *event)
{
	uint64_t start = event_number(event, "baddr");
	Module module = {
		.path = (char *)event_string(event, "path"),
		.build_id = "",
		.start = start,
		.end = start + event_number(event, "memsz"),
		.bias_unknown = true,
	};

	source->last_module = image_define_module(
		source->image, g_hash_table_size(source->image->modules) + 1, &module);
}

static void on_build_id(struct source *source, const Event *event)
{
	Module *module = source->last_module;

	if (module && module->start == event_number(event, "baddr")) {
		g_free(module->build_id);
		module->build_id = event_hex(event, "build_id");
	}
}

static void on_state_dump(struct source *source, const Event *event)
{
	(void)source;
	(void)event;
}

static gboolean keys_are_equal(const void *first, const void *second)
{
	const struct process_key *a = first;
	const struct process_key *b = second;

	return a->pid == b->pid && a->host == b->host;
}

ClassicReader *classic_reader_new(Profile *profile)
{
	static const struct {
		const char *name;
		SourceHandler *handler;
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
	};
	ClassicReader *reader = g_new(ClassicReader, 1);

	*reader = (ClassicReader){ profile, g_hash_table_new(NULL, NULL),
				   g_hash_table_new(NULL, NULL),
				   g_hash_table_new(g_int64_hash, keys_are_equal),
				   g_ptr_array_new_with_free_func(g_free) };
	for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
		g_hash_table_insert(reader->handlers,
				    GUINT_TO_POINTER(g_quark_from_static_string(handlers[i].name)),
				    handlers[i].handler);
	for_each_subject(subject, profile->subjects) {
		for (const NamedClassicHandler *named = subject->classic_handlers;
		     named && named->name; named++)
			g_hash_table_insert(
				reader->subject_handlers,
				GUINT_TO_POINTER(g_quark_from_static_string(named->name)),
				named->handler);
	}
	return reader;
}

static struct source *add_source(ClassicReader *reader, struct process_key key, const Event *event)
{
	struct source *source = g_new0(struct source, 1);

	source->key = key;
	source->image = image_new(reader->profile, key.host, key.pid, event->origin_ns);
	source->image->process->classic = true;
	image_begin(source->image, event->timestamp);
	source->tids = g_hash_table_new(NULL, NULL);
	g_hash_table_add(reader->current, source);
	g_ptr_array_add(reader->sources, source);
	return source;
}

void classic_reader_add(ClassicReader *reader, const Event *event)
{
	SourceHandler *handler =
		g_hash_table_lookup(reader->handlers, GUINT_TO_POINTER(event->name));

	if (!handler)
		return;

	struct process_key key = { (int32_t)event_number(event, "vpid"), event->host };
	struct source *source = g_hash_table_lookup(reader->current, &key);

	/* A second state dump for a pid is the only sign of an exec. */
	if (!source || (handler == on_state_dump && key.pid && source->last_module))
		source = add_source(reader, key, event);
	source->latest = event->timestamp;
	source->image->process->ended_ns = event->origin_ns + event->timestamp;
	handler(source, event);

	ClassicHandler *for_subject =
		g_hash_table_lookup(reader->subject_handlers, GUINT_TO_POINTER(event->name));

	if (for_subject)
		for_subject(source->image, event);
	if (source->events % EVENTS_PER_RELEASE == 0)
		subjects_call(reader->profile, release, source->image, event->timestamp);
}

void classic_reader_skip(ClassicReader *reader)
{
	for_each_item(const struct source *, source, reader->sources) {
		/*
		 * LTTng reports a loss ahead of its packet, so the time at which the loss ended is
		 * unknown.
		 */
		image_lose(source->image, UINT64_MAX);
	}
}

/* The process is not freed, because a listener may still refer to it. */
static void leave_out(Profile *profile, const Process *process)
{
	unsigned index;

	if (g_ptr_array_find(profile->processes, process, &index))
		g_ptr_array_add(profile->other_processes,
				g_ptr_array_steal_index(profile->processes, index));
}

static void describe(Profile *profile, const struct source *total, bool lacks_modules)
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
	struct source total = { .key.pid = 1 };
	bool lacks_modules = false;

	for_each_item(struct source *, source, reader->sources) {
		Image *image = source->image;

		subjects_call(reader->profile, end_image, image, source->latest);
		if (is_lossy)
			image_lose(image, UINT64_MAX);
		if (source->events &&
		    !profile_has_weft_events_for(reader->profile, image->process)) {
			image->process->threads = g_hash_table_size(source->tids);
			image_finish(image, source->latest);
			total.key.pid = total.key.pid && source->key.pid;
			total.events += source->events;
			total.acquisitions += source->acquisitions;
			total.allocations += source->allocations;
			total.calls += source->calls;
			total.has_locks |= source->has_locks;
			total.lacks_ip |= source->lacks_ip;
			total.lacks_tid |= source->lacks_tid;
			lacks_modules |= !source->last_module;
		} else {
			if (source->has_locks && !source->key.pid)
				profile_note(
					reader->profile, "classic-ignored", false,
					"classic lock events were ignored: without the vpid context, they "
					"cannot be told from those of the processes that have weft:* events");
			leave_out(reader->profile, image->process);
		}
		image_free(image);
		g_hash_table_unref(source->tids);
	}
	describe(reader->profile, &total, lacks_modules);
	g_hash_table_unref(reader->current);
	g_hash_table_unref(reader->handlers);
	g_hash_table_unref(reader->subject_handlers);
	g_ptr_array_unref(reader->sources);
	g_free(reader);
}
