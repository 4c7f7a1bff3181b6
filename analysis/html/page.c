#include "analysis/html/page.h"

#include "analysis/writer/plain-text.h"

#define TEXT_LENGTH 1000
#define NAME_LENGTH 16000 /* Templates make a function's name this long. */
#define TEXT_LENGTH_MIN 200
#define STACK_DEPTH 256
#define STACK_DEPTH_MIN 16

static int intern_stack(JsonWriter *out, const Stack *stack)
{
	return page_intern_stack((Page *)out, stack);
}

void page_init(Page *page, const HtmlOptions *options, unsigned limit_shift)
{
	*page = (Page){
		.writer = { .profile = options->profile,
			    .top = options->top,
			    .is_page = true,
			    .limit_shift = limit_shift,
			    .intern_stack = intern_stack },
		.options = options,
		.lock_positions = g_hash_table_new(NULL, NULL),
		.names = { json_object_new_array(),
			   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) },
		.frames = { json_object_new_array(), g_hash_table_new(NULL, NULL) },
		.stacks = { json_object_new_array(), g_hash_table_new(NULL, NULL) },
		.limit_notes = json_object_new_array(),
	};
}

static unsigned text_length(const Page *page, unsigned full)
{
	return MAX(page_limit(page, full), TEXT_LENGTH_MIN);
}

static unsigned stack_depth(const Page *page)
{
	return MAX(page_limit(page, STACK_DEPTH), STACK_DEPTH_MIN);
}

static int table_find(const PageTable *table, const void *key)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(table->positions, key)) - 1;
}

static int table_add(PageTable *table, const void *key, json_object *value)
{
	int position = (int)json_object_array_length(table->list);

	json_object_array_add(table->list, value);
	g_hash_table_insert(table->positions, (void *)key, GINT_TO_POINTER(position + 1));
	return position;
}

static void table_finish(PageTable *table, json_object *root, const char *key)
{
	put(root, key, table->list);
	g_hash_table_unref(table->positions);
}

void page_finish(Page *page, json_object *root)
{
	if (page->has_cut_text)
		page_note_limit(page, "findings",
				"Names and lines end after %u characters, or %u for functions.",
				text_length(page, TEXT_LENGTH), text_length(page, NAME_LENGTH));
	if (page->has_cut_stack)
		page_note_limit(page, "findings", "Listed stacks end after %u frames.",
				stack_depth(page));
	table_finish(&page->names, root, "names");
	table_finish(&page->frames, root, "frames");
	table_finish(&page->stacks, root, "stacks");
	put(root, "limit_notes", page->limit_notes);
	g_hash_table_unref(page->lock_positions);
	g_clear_pointer(&page->lanes, lanes_free);
}

static char *sanitize_text(Page *page, const char *text, unsigned length)
{
	g_autofree char *plain = plain_text(text);

	if (g_utf8_strlen(plain, -1) <= text_length(page, length))
		return g_steal_pointer(&plain);
	*g_utf8_offset_to_pointer(plain, text_length(page, length)) = '\0';
	page->has_cut_text = true;
	return g_strconcat(plain, "…", NULL);
}

json_object *page_convert_text(Page *page, const char *text)
{
	g_autofree char *sanitized = text ? sanitize_text(page, text, TEXT_LENGTH) : NULL;

	return text ? json_object_new_string(sanitized) : NULL;
}

static bool is_null_or_false(const json_object *value)
{
	return !value ||
	       (json_object_is_type(value, json_type_boolean) && !json_object_get_boolean(value));
}

void page_sanitize(Page *page, json_object *value)
{
	if (json_object_is_type(value, json_type_string)) {
		g_autofree char *text =
			sanitize_text(page, json_object_get_string(value), TEXT_LENGTH);

		json_object_set_string(value, text);
	} else if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			page_sanitize(page, json_object_array_get_idx(value, i));
	} else if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach(value, key, member)
		{
			if (is_null_or_false(member))
				json_object_object_del(value, key);
			else
				page_sanitize(page, member);
		}
	}
}

int page_intern_name(Page *page, const char *text)
{
	int position = text ? table_find(&page->names, text) : -1;

	if (position >= 0 || !text)
		return position;

	g_autofree char *sanitized = sanitize_text(page, text, NAME_LENGTH);

	return table_add(&page->names, g_strdup(text), json_object_new_string(sanitized));
}

int page_intern_frame(Page *page, const Frame *frame)
{
	int position = frame ? table_find(&page->frames, frame) : -1;

	if (position >= 0 || !frame)
		return position;

	g_autoptr(GString) name = g_string_new(NULL);
	g_autoptr(GString) short_name = g_string_new(NULL);
	json_object *row = json_object_new_array_ext(7);

	frame_append_name(frame, name);
	frame_append_short_name(frame, short_name);

	int function = page_intern_name(page, name->str);
	int label = page_intern_name(page, short_name->str);
	int file = page_intern_name(page, frame->place.file);
	int module = page_intern_name(page, frame->module);

	page_append(row, function, label, file, frame->place.line, module, frame->is_system,
		    frame->place.inlined);
	return table_add(&page->frames, frame, row);
}

int page_intern_stack(Page *page, const Stack *stack)
{
	int position = stack ? table_find(&page->stacks, stack) : -1;

	if (position >= 0 || !stack)
		return position;

	size_t depth = page->options->all_frames ? stack->depth : stack_own_depth(stack);
	bool cut = depth > stack_depth(page);
	json_object *row = json_object_new_array();

	for (size_t i = 0; i < MIN(depth, stack_depth(page)); i++)
		json_object_array_add(
			row, json_object_new_int(page_intern_frame(page, stack->frames[i])));
	if (cut || stack->truncated)
		page_append(row, -1);
	page->has_cut_stack |= cut;
	return table_add(&page->stacks, stack, row);
}

void page_append_numbers(json_object *list, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_object_array_add(list, json_object_new_int64(numbers[i]));
}

void page_pack_numbers(GByteArray *bytes, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t rest = numbers[i];

		do {
			uint8_t byte = (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0);

			g_byte_array_append(bytes, &byte, 1);
		} while (rest >>= 7);
	}
}

json_object *page_convert_packed(const GByteArray *bytes)
{
	g_autofree char *text = g_base64_encode(bytes->data, bytes->len);

	return json_object_new_string(text);
}

json_object *page_convert_grid(const TimeGrid *grid)
{
	if (grid->has_overflowed)
		return NULL;

	g_autoptr(GByteArray) cells = g_byte_array_new();
	json_object *object = json_object_new_object();

	for_each_key(const TimeCell *, cell, grid->cells)
		page_pack(cells, cell->key, cell->lane, cell->first_step, cell->steps, cell->ns);
	put_number(object, "step_ns", grid->step_ns);
	put(object, "cells", page_convert_packed(cells));
	return object;
}

void page_note_limit(Page *page, const char *view, const char *format, ...)
{
	json_object *object = json_object_new_object();
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *message = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	put_text(object, "view", view);
	put_text(object, "message", message);
	json_object_array_add(page->limit_notes, object);
}
