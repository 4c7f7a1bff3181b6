#include "analysis/export/perfetto-packets.h"

#include <string.h>

#include "analysis/writer/plain-text.h"
#include "generated/perfetto.pb-c.h"

#define SEQUENCE 1
#define SEQUENCE_STARTS 1

/* Linux gives out no larger pid. */
#define PID_BITS 22
#define HOST_RANGES (1 << (31 - PID_BITS))

struct Packets {
	GPtrArray *hosts;
	FILE *stream;
	GByteArray *packed;
	GHashTable *texts[TEXT_KINDS];
	GHashTable *stacks; /* A TextId for each stack. */
	TrackId last_track;
	uint64_t last_arrow;
	uint64_t events;
	bool started;
};

Packets *packets_new(FILE *stream)
{
	Packets *packets = g_new0(Packets, 1);

	packets->hosts = g_ptr_array_new();
	packets->stream = stream;
	packets->stacks = g_hash_table_new(NULL, NULL);
	packets->packed = g_byte_array_new();
	for (TextKind kind = 0; kind < TEXT_KINDS; kind++)
		packets->texts[kind] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return packets;
}

void packets_free(Packets *packets)
{
	for (TextKind kind = 0; kind < TEXT_KINDS; kind++)
		g_hash_table_unref(packets->texts[kind]);
	g_hash_table_unref(packets->stacks);
	g_byte_array_unref(packets->packed);
	g_ptr_array_unref(packets->hosts);
	g_free(packets);
}

/* Measuring a packet takes as long as packing it, so pass @size_max if it is known, or else 0. */
static void put(Packets *packets, Perfetto__Packet *packet, size_t size_max)
{
	Perfetto__Trace trace = PERFETTO__TRACE__INIT;

	packet->sequence = SEQUENCE;
	packet->has_sequence_flags = !packets->started;
	packet->sequence_flags = SEQUENCE_STARTS;
	packets->started = true;
	trace.packets = &packet;
	trace.n_packets = 1;
	if (!size_max)
		size_max = perfetto__trace__get_packed_size(&trace);
	if (packets->packed->len < size_max)
		g_byte_array_set_size(packets->packed, size_max);
	fwrite_unlocked(packets->packed->data, 1,
			perfetto__trace__pack(&trace, packets->packed->data), packets->stream);
}

TextId packets_text(Packets *packets, TextKind kind, const char *text)
{
	GHashTable *known = packets->texts[kind];
	TextId id = GPOINTER_TO_UINT(g_hash_table_lookup(known, text));

	if (id)
		return id;

	g_autofree char *plain = plain_text(text);
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__Texts texts = PERFETTO__TEXTS__INIT;
	Perfetto__Text entry = PERFETTO__TEXT__INIT;
	Perfetto__Text *only = &entry;

	entry.id = g_hash_table_size(known) + 1;
	entry.text = plain;
	g_hash_table_insert(known, g_strdup(text), GUINT_TO_POINTER(entry.id));
	texts.categories = texts.event_names = texts.argument_names = texts.argument_values = &only;
	texts.n_categories = kind == TEXT_CATEGORY;
	texts.n_event_names = kind == TEXT_NAME;
	texts.n_argument_names = kind == TEXT_KEY;
	texts.n_argument_values = kind == TEXT_VALUE;
	packet.texts = &texts;
	put(packets, &packet, 0);
	return entry.id;
}

Label packets_label(Packets *packets, const char *category, const char *name)
{
	return (Label){ .category = packets_text(packets, TEXT_CATEGORY, category),
			.name = packets_text(packets, TEXT_NAME, name) };
}

static void add_argument(Packets *packets, Label *label, const char *key, TextId text,
			 int64_t number)
{
	label->arguments[label->count++] =
		(LabelArgument){ packets_text(packets, TEXT_KEY, key), text, .number = number };
}

void packets_add_number(Packets *packets, Label *label, const char *key, int64_t number)
{
	add_argument(packets, label, key, 0, number);
}

void packets_add_text(Packets *packets, Label *label, const char *key, const char *text)
{
	add_argument(packets, label, key, packets_text(packets, TEXT_VALUE, text), 0);
}

void packets_add_literal(Packets *packets, Label *label, const char *key, const char *text)
{
	add_argument(packets, label, key, 0, 0);
	label->arguments[label->count - 1].literal = text;
}

void packets_add_stack(Packets *packets, Label *label, const char *key, const Stack *stack)
{
	TextId id = GPOINTER_TO_SIZE(g_hash_table_lookup(packets->stacks, stack));

	if (!id) {
		g_autoptr(GString) text = g_string_new(NULL);

		for (size_t i = stack_first_own(stack), depth = stack_own_depth(stack); i < depth;
		     i++)
			frame_append_place(stack->frames[i],
					   g_string_append(text, text->len ? " < " : ""));
		g_string_append(text, stack->truncated ? " < ..." : "");
		id = packets_text(packets, TEXT_VALUE, text->str);
		g_hash_table_insert(packets->stacks, (void *)stack, GSIZE_TO_POINTER(id));
	}
	add_argument(packets, label, key, id, 0);
}

uint64_t packets_new_arrow(Packets *packets)
{
	return ++packets->last_arrow;
}

static TrackId put_track(Packets *packets, Perfetto__Track *track)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;

	if (!track->id)
		track->id = ++packets->last_track;
	track->has_parent = track->parent != 0;
	packet.track = track;
	put(packets, &packet, 0);
	return track->id;
}

TrackId packets_track(Packets *packets, TrackId parent, const char *name, bool counts_bytes)
{
	g_autofree char *plain = plain_text(name);
	Perfetto__Track track = PERFETTO__TRACK__INIT;
	Perfetto__Counter counter = PERFETTO__COUNTER__INIT;

	counter.unit = PERFETTO__COUNTER__UNIT__BYTES;
	track.parent = parent;
	track.name = plain;
	track.counter = counts_bytes ? &counter : NULL;
	return put_track(packets, &track);
}

/* Perfetto merges equal ids, so each host after the first has its own range of them. */
static int32_t id_on_host(Packets *packets, const Process *process, int32_t id)
{
	unsigned index = packets->hosts->len;

	if (!g_ptr_array_find(packets->hosts, process->host, &index))
		g_ptr_array_add(packets->hosts, (void *)process->host);
	return (int32_t)((uint32_t)id + (index % HOST_RANGES << PID_BITS));
}

TrackId packets_process_track(Packets *packets, const Process *process)
{
	int32_t pid = id_on_host(packets, process, process->pid);
	g_autofree char *title = pid == process->pid
					 ? g_strdup(process->command)
					 : g_strdup_printf("%s:%d %s", process->host, process->pid,
							   process->command);
	g_autofree char *name = plain_text(title);
	Perfetto__Track track = PERFETTO__TRACK__INIT;
	Perfetto__Process description = PERFETTO__PROCESS__INIT;

	description.pid = pid;
	description.name = *name ? name : NULL;
	track.process = &description;
	return put_track(packets, &track);
}

TrackId packets_thread_track(Packets *packets, TrackId id, const Process *process,
			     const ThreadName *thread)
{
	g_autofree char *name = plain_text(thread->name);
	Perfetto__Track track = PERFETTO__TRACK__INIT;
	Perfetto__Thread description = PERFETTO__THREAD__INIT;

	description.pid = id_on_host(packets, process, process->pid);
	description.tid = id_on_host(packets, process, thread->tid);
	description.name = *name ? name : NULL;
	track.id = id;
	track.thread = &description;
	return put_track(packets, &track);
}

/* Besides its literals, an event has at most eight dozen numbers, of at most 12 bytes each. */
#define EVENT_NUMBERS_SIZE_MAX 2048

static void put_event(Packets *packets, Perfetto__Event *event, TrackId track, int64_t time_ns)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	size_t size_max = EVENT_NUMBERS_SIZE_MAX;

	for (size_t i = 0; i < event->n_arguments; i++)
		size_max += strlen(event->arguments[i]->literal ?: "");
	event->track = track;
	packet.has_time_ns = true;
	packet.time_ns = time_ns;
	packet.event = event;
	packets->events++;
	put(packets, &packet, size_max);
}

static void put_labelled(Packets *packets, Perfetto__Event__Type type, TrackId track,
			 int64_t time_ns, const Label *label)
{
	Perfetto__Event event = PERFETTO__EVENT__INIT;
	Perfetto__Argument arguments[LABEL_ARGUMENTS_MAX];
	Perfetto__Argument *pointers[LABEL_ARGUMENTS_MAX];

	for (size_t i = 0; i < label->count; i++) {
		pointers[i] = &arguments[i];
		perfetto__argument__init(&arguments[i]);
		arguments[i].name = label->arguments[i].key;
		arguments[i].text = label->arguments[i].text;
		arguments[i].number = label->arguments[i].number;
		arguments[i].literal = (char *)label->arguments[i].literal;
		arguments[i].has_text = arguments[i].text != 0;
		arguments[i].has_number = !arguments[i].has_text && !arguments[i].literal;
	}
	event.type = type;
	event.has_name = true;
	event.name = label->name;
	event.categories = (uint64_t *)&label->category;
	event.n_categories = 1;
	event.arguments = pointers;
	event.n_arguments = label->count;
	event.arrows_begun = (uint64_t *)&label->arrow_begun;
	event.n_arrows_begun = label->arrow_begun != 0;
	event.arrows_ended = (uint64_t *)&label->arrow_ended;
	event.n_arrows_ended = label->arrow_ended != 0;
	put_event(packets, &event, track, time_ns);
}

void packets_begin(Packets *packets, TrackId track, int64_t time_ns, const Label *label)
{
	put_labelled(packets, PERFETTO__EVENT__TYPE__BEGIN, track, time_ns, label);
}

void packets_instant(Packets *packets, TrackId track, int64_t time_ns, const Label *label)
{
	put_labelled(packets, PERFETTO__EVENT__TYPE__INSTANT, track, time_ns, label);
}

void packets_end(Packets *packets, TrackId track, int64_t time_ns)
{
	Perfetto__Event event = PERFETTO__EVENT__INIT;

	event.type = PERFETTO__EVENT__TYPE__END;
	put_event(packets, &event, track, time_ns);
}

void packets_count(Packets *packets, TrackId track, int64_t time_ns, uint64_t value)
{
	Perfetto__Event event = PERFETTO__EVENT__INIT;

	event.type = PERFETTO__EVENT__TYPE__COUNTER;
	event.has_value = true;
	event.value = (int64_t)MIN(value, INT64_MAX);
	put_event(packets, &event, track, time_ns);
}

uint64_t packets_events(const Packets *packets)
{
	return packets->events;
}
