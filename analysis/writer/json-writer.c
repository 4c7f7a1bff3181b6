#include "analysis/writer/json-writer.h"

#include <inttypes.h>
#include <unistd.h>

/* If a stack has more threads than this, the page shows only their number. */
#define PAGE_THREADS_NAMED 3

unsigned json_limit(const JsonWriter *out, unsigned on_page)
{
	return out->is_page ? MAX(on_page >> out->limit_shift, 1) : UINT_MAX;
}

void put(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
}

void put_number(json_object *object, const char *key, uint64_t value)
{
	put(object, key, json_object_new_uint64(value));
}

void put_known(json_object *object, const char *key, int64_t value)
{
	put(object, key, value ? json_object_new_int64(value) : NULL);
}

void put_text(json_object *object, const char *key, const char *text)
{
	put(object, key, text ? json_object_new_string(text) : NULL);
}

void put_address(json_object *object, const char *key, uint64_t address)
{
	g_autofree char *text = g_strdup_printf("0x%" PRIx64, address);

	put_text(object, key, text);
}

static void put_more(const JsonWriter *out, json_object *object, const char *key, unsigned count)
{
	if (!out->is_page || !count)
		return;

	g_autofree char *more_key = g_strconcat(key, "_more", NULL);

	put_number(object, more_key, count);
}

void put_first(JsonWriter *out, json_object *object, const char *key, const GPtrArray *items,
	       unsigned limit, Converter *convert)
{
	unsigned count = MIN(items->len, limit);
	json_object *list = json_object_new_array_ext((int)MAX(count, 1));

	for (unsigned i = 0; i < count; i++)
		json_object_array_add(list, convert(out, items->pdata[i]));
	put(object, key, list);
	put_more(out, object, key, items->len - count);
}

void put_list(JsonWriter *out, json_object *object, const char *key, const GPtrArray *items,
	      Converter *convert)
{
	put_first(out, object, key, items, UINT_MAX, convert);
}

void put_top(JsonWriter *out, json_object *object, const char *key, const GPtrArray *items,
	     Converter *convert)
{
	put_first(out, object, key, items, out->top ? out->top : UINT_MAX, convert);
}

void put_flag(json_object *object, const char *key, bool value)
{
	put(object, key, json_object_new_boolean(value));
}

void put_process(json_object *object, const Process *process)
{
	put_text(object, "host", process->host);
	put_known(object, "pid", process->pid);
}

json_object *convert_text(G_GNUC_UNUSED JsonWriter *out, const void *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	return json_object_new_string(valid);
}

json_object *convert_sizes_over_time(const GArray *sizes, uint64_t from_ns, uint64_t step_ns)
{
	json_object *object = json_object_new_object();
	json_object *bytes = json_object_new_array();

	for_each_element(const uint64_t *, size, sizes)
		json_object_array_add(bytes, json_object_new_uint64(*size));
	put_number(object, "from_ns", from_ns);
	put_number(object, "step_ns", step_ns);
	put(object, "bytes", bytes);
	return object;
}

json_object *convert_thread(const ThreadName *thread)
{
	json_object *object = json_object_new_object();
	g_autofree char *name = g_utf8_make_valid(thread->name, -1);

	if (thread->host)
		put_text(object, "host", thread->host);
	put_number(object, "tid", thread->tid);
	put_text(object, "name", *name ? name : NULL);
	return object;
}

static json_object *describe_frame(const Frame *frame)
{
	json_object *object = json_object_new_object();
	g_autoptr(GString) label = g_string_new(NULL);

	frame_append_whole_place(frame, label);
	put_text(object, "label", label->str);
	put_text(object, "function", frame->place.function);
	put_text(object, "signature", frame->place.signature);
	put_text(object, "file", frame->place.file);
	put_known(object, "line", frame->place.line);
	put_flag(object, "inlined", frame->place.inlined);
	put_flag(object, "plumbing", frame->is_system);
	put_text(object, "module", frame->module);
	if (frame->address)
		put_address(object, "address", frame->address);
	else
		put(object, "address", NULL);
	return object;
}

static void unref_object(void *object)
{
	json_object_put(object);
}

/* Deep stacks repeat their frames millions of times, so each frame is converted once and shared. */
json_object *convert_frame(JsonWriter *out, const Frame *frame)
{
	if (!out->frames)
		out->frames = g_hash_table_new_full(NULL, NULL, NULL, unref_object);

	json_object *object = g_hash_table_lookup(out->frames, frame);

	if (!object) {
		object = describe_frame(frame);
		g_hash_table_insert(out->frames, (void *)frame, object);
	}
	return json_object_get(object);
}

json_object *convert_frames(JsonWriter *out, const Stack *stack)
{
	if (!stack)
		return NULL;
	if (out->intern_stack)
		return json_object_new_int(out->intern_stack(out, stack));

	json_object *list = json_object_new_array_ext(stack->depth);

	for (size_t i = 0; i < stack->depth; i++)
		json_object_array_add(list, convert_frame(out, stack->frames[i]));
	return list;
}

void put_stack(JsonWriter *out, json_object *object, const Stack *stack)
{
	put(object, "stack", convert_frames(out, stack));
	put_flag(object, "stack_truncated", stack->truncated);
}

void put_stack_and_threads(JsonWriter *out, json_object *object, const Stack *stack,
			   const ThreadSet *set)
{
	unsigned named = out->is_page && set->count > PAGE_THREADS_NAMED ? 0 : set->count;
	json_object *threads = json_object_new_array_ext((int)MAX(named, 1));

	for (unsigned i = 0; i < named; i++)
		json_object_array_add(threads, convert_thread(&set->threads[i]));
	put_stack(out, object, stack);
	put(object, "threads", threads);
	put_more(out, object, "threads", set->count - named);
	put_flag(object, "threads_truncated", set->overflowed);
}

void json_print(JsonWriter *out, json_object *root, FILE *stream)
{
	int layout = isatty(fileno(stream)) ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;

	fputs(json_object_to_json_string_ext(root, layout | JSON_C_TO_STRING_NOSLASHESCAPE),
	      stream);
	fputc('\n', stream);
	json_object_put(root);
	g_clear_pointer(&out->frames, g_hash_table_unref);
}
