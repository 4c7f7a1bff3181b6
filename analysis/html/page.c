#include "analysis/html/page.h"

#include "analysis/writer/plain-text.h"

#define TEXT_LENGTH 1000
#define TEXT_LENGTH_MIN 200
#define STACK_DEPTH 256
#define STACK_DEPTH_MIN 16

void page_init(Page *page, const HtmlOptions *order, unsigned halvings)
{
	*page = (Page){ .profile = order->profile, .order = order, .halvings = halvings };
	page->names = (PageTable){ json_object_new_array(),
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	page->frames = (PageTable){ json_object_new_array(), g_hash_table_new(NULL, NULL) };
	page->stacks = (PageTable){ json_object_new_array(), g_hash_table_new(NULL, NULL) };
	page->merged = json_object_new_array();
}

unsigned page_limit(const Page *page, unsigned full)
{
	return MAX(full >> page->halvings, 1);
}

static unsigned text_length(const Page *page)
{
	return MAX(page_limit(page, TEXT_LENGTH), TEXT_LENGTH_MIN);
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
	if (page->names_cut)
		page_say_merged(page, "findings", "Names and lines end after %u characters.",
				text_length(page));
	if (page->stacks_cut)
		page_say_merged(page, "findings", "Listed stacks end after %u frames.",
				stack_depth(page));
	table_finish(&page->names, root, "names");
	table_finish(&page->frames, root, "frames");
	table_finish(&page->stacks, root, "stacks");
	put(root, "merged", page->merged);
}

json_object *page_text(Page *page, const char *text)
{
	if (!text)
		return NULL;

	g_autofree char *plain = plain_text(text);

	if (g_utf8_strlen(plain, -1) <= text_length(page))
		return json_object_new_string(plain);
	*g_utf8_offset_to_pointer(plain, text_length(page)) = '\0';
	page->names_cut++;

	g_autofree char *cut = g_strconcat(plain, "…", NULL);

	return json_object_new_string(cut);
}

int page_name(Page *page, const char *text)
{
	int position = text ? table_find(&page->names, text) : -1;

	if (position >= 0 || !text)
		return position;
	return table_add(&page->names, g_strdup(text), page_text(page, text));
}

int page_frame(Page *page, const Frame *frame)
{
	int position = frame ? table_find(&page->frames, frame) : -1;

	if (position >= 0 || !frame)
		return position;

	g_autoptr(GString) name = g_string_new(NULL);
	json_object *row = json_object_new_array_ext(6);

	frame_append_name(frame, name);

	int function = page_name(page, name->str);
	int file = page_name(page, frame->place.file);
	int module = page_name(page, frame->module);

	page_append(row, function, file, frame->place.line, module, frame->is_system,
		    frame->place.inlined);
	return table_add(&page->frames, frame, row);
}

int page_stack(Page *page, const Stack *stack)
{
	int position = stack ? table_find(&page->stacks, stack) : -1;

	if (position >= 0 || !stack)
		return position;

	size_t depth = page->order->all_frames ? stack->depth : stack_own_depth(stack);
	bool cut = depth > stack_depth(page);
	json_object *row = json_object_new_array();

	for (size_t i = 0; i < MIN(depth, stack_depth(page)); i++)
		json_object_array_add(row, json_object_new_int(page_frame(page, stack->frames[i])));
	if (cut || stack->truncated)
		page_append(row, -1);
	page->stacks_cut += cut;
	return table_add(&page->stacks, stack, row);
}

void page_put_text(Page *page, json_object *object, const char *key, const char *text)
{
	put(object, key, page_text(page, text));
}

void page_put_stack(Page *page, json_object *object, const char *key, const Stack *stack)
{
	put(object, key, json_object_new_int(page_stack(page, stack)));
}

void page_put_rows(Page *page, json_object *object, const char *key, const GPtrArray *items,
		   unsigned limit, PageConverter *convert)
{
	unsigned shown = MIN(items->len, limit);
	json_object *list = json_object_new_object();
	json_object *rows = json_object_new_array_ext((int)MAX(shown, 1));

	for (unsigned i = 0; i < shown; i++)
		json_object_array_add(rows, convert(page, items->pdata[i]));
	put(list, "rows", rows);
	put_number(list, "more", items->len - shown);
	put(object, key, list);
}

void page_append_numbers(json_object *list, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_object_array_add(list, json_object_new_int64(numbers[i]));
}

void page_say_merged(Page *page, const char *view, const char *format, ...)
{
	json_object *object = json_object_new_object();
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *message = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	put_text(object, "view", view);
	put_text(object, "message", message);
	json_object_array_add(page->merged, object);
}
