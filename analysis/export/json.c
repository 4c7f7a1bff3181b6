#include <inttypes.h>
#include <json.h>

#include "analysis/export/export.h"

/* Keys are only ever added, so this changes only if one has to change its meaning. */
#define JSON_VERSION 1

typedef json_object *Converter(const void *item);

static void put(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
}

static void put_number(json_object *object, const char *key, uint64_t value)
{
	put(object, key, json_object_new_uint64(value));
}

/* For what is 0 when it is not known. */
static void put_known(json_object *object, const char *key, int64_t value)
{
	put(object, key, value ? json_object_new_int64(value) : NULL);
}

static void put_text(json_object *object, const char *key, const char *text)
{
	put(object, key, text ? json_object_new_string(text) : NULL);
}

/* As text, because many readers keep numbers as doubles. */
static void put_address(json_object *object, const char *key, uint64_t address)
{
	g_autofree char *text = g_strdup_printf("0x%" PRIx64, address);

	put_text(object, key, text);
}

static void put_list(json_object *object, const char *key, const GPtrArray *items,
		     Converter *convert)
{
	json_object *list = json_object_new_array();

	for (unsigned i = 0; i < items->len; i++)
		json_object_array_add(list, convert(items->pdata[i]));
	put(object, key, list);
}

static json_object *convert_frame(const Frame *frame)
{
	json_object *object = json_object_new_object();
	g_autoptr(GString) label = g_string_new(NULL);

	frame_append_place(frame, label);
	put_text(object, "label", label->str);
	put_text(object, "function", frame->place.function);
	put_text(object, "signature", frame->place.signature);
	put_text(object, "file", frame->place.file);
	put_known(object, "line", frame->place.line);
	put(object, "inlined", json_object_new_boolean(frame->place.inlined));
	put_text(object, "module", frame->module);
	if (frame->address)
		put_address(object, "address", frame->address);
	else
		put(object, "address", NULL);
	return object;
}

static json_object *convert_frames(const Stack *stack)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < stack->depth; i++)
		json_object_array_add(list, convert_frame(stack->frames[i]));
	return list;
}

static void put_place(json_object *object, const Stack *stack, const ThreadSet *set)
{
	json_object *threads = json_object_new_array();

	for (unsigned i = 0; i < set->count; i++) {
		json_object *thread = json_object_new_object();
		g_autofree char *name = g_utf8_make_valid(set->threads[i].name, -1);

		put_number(thread, "tid", set->threads[i].tid);
		put_text(thread, "name", *name ? name : NULL);
		json_object_array_add(threads, thread);
	}
	put(object, "stack", convert_frames(stack));
	put(object, "stack_truncated", json_object_new_boolean(stack->truncated));
	put(object, "threads", threads);
	put(object, "threads_truncated", json_object_new_boolean(set->overflowed));
}

static json_object *convert_waiter(const void *item)
{
	const WaiterRow *waiter = item;
	json_object *object = json_object_new_object();

	put_number(object, "wait_ns", waiter->wait_ns);
	put_number(object, "waits", waiter->waits);
	put_place(object, waiter->stack, &waiter->threads);
	return object;
}

static json_object *convert_pairing(const void *item)
{
	const Pairing *pairing = item;
	json_object *object = json_object_new_object();

	put_number(object, "wait_ns", pairing->wait_ns);
	put_place(object, pairing->waiter->stack, &pairing->waiter->threads);
	return object;
}

static json_object *convert_holder(const void *item)
{
	static const char *const kinds[] = {
		[PARTY_THREAD] = "thread",
		[PARTY_WAKE_UP] = "wake-up",
		[PARTY_WEFT] = "weft",
		[PARTY_UNKNOWN] = "unknown",
	};
	const HolderRow *holder = item;
	json_object *object = json_object_new_object();

	put_text(object, "kind", kinds[holder->kind]);
	put_number(object, "blame_ns", holder->blame_ns);
	put_place(object, holder->stack, &holder->threads);
	put(object, "acquired_at",
	    holder->acquired_at ? convert_frames(holder->acquired_at) : NULL);
	put_list(object, "waiters", holder->pairings, convert_pairing);
	return object;
}

static json_object *convert_lock(const void *item)
{
	const LockRow *lock = item;
	json_object *object = json_object_new_object();

	put_text(object, "name", lock->name);
	put_text(object, "kind", lock_kind_name(lock->kind));
	put_text(object, "file", lock->file);
	put_known(object, "line", lock->line);
	put_text(object, "host", lock->process->host);
	put_known(object, "pid", lock->process->pid);
	put_address(object, "address", lock->address);
	put_number(object, "wait_ns", lock->wait_ns);
	put_number(object, "waits", lock->waits);
	put_number(object, "unfinished_waits", lock->unfinished);
	put_number(object, "p99_ns", lock->p99_ns);
	put_number(object, "longest_ns", lock->longest_ns);
	put_list(object, "holders", lock->holders, convert_holder);
	put_list(object, "waiters", lock->waiters, convert_waiter);
	return object;
}

static json_object *convert_process(const void *item)
{
	const Process *process = item;
	json_object *object = json_object_new_object();

	put_text(object, "host", process->host);
	put_known(object, "pid", process->pid);
	put_known(object, "parent", process->parent);
	put_text(object, "command", process->command);
	put_number(object, "duration_ns",
		   (uint64_t)process->ended_ns - (uint64_t)process->began_ns);
	put_number(object, "threads", process->threads);
	return object;
}

static json_object *convert_note(const void *item)
{
	const Note *note = item;
	json_object *object = json_object_new_object();

	put_text(object, "code", note->code);
	put(object, "loss", json_object_new_boolean(note->is_loss));
	put_text(object, "message", note->message);
	return object;
}

void export_json(const Profile *profile, FILE *stream)
{
	json_object *root = json_object_new_object();

	put_number(root, "version", JSON_VERSION);
	put_text(root, "command", ((const Process *)profile->processes->pdata[0])->command);
	put_number(root, "duration_ns", profile_duration_ns(profile));
	put_number(root, "threads", profile_threads(profile));
	put_number(root, "trace_bytes", profile->trace_bytes);
	put(root, "complete", json_object_new_boolean(profile_is_complete(profile)));
	put_list(root, "notes", profile->notes, convert_note);
	put_list(root, "processes", profile->processes, convert_process);
	if (profile->has_lock_events)
		put_list(root, "locks", profile->locks, convert_lock);
	else
		put(root, "locks", NULL);
	fprintf(stream, "%s\n",
		json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY |
							     JSON_C_TO_STRING_SPACED |
							     JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}
