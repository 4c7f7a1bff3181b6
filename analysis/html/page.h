/*
 * The data of a page, while it is being put together. web/data.js declares the same shapes.
 *
 * Names, frames and stacks are written once, in tables, and are referred to by their positions.
 * Every list has a limit, and says so when it reaches it. A page that still comes out too large is
 * made again with all limits halved.
 */
#pragma once

#include "analysis/html/html.h"
#include "analysis/writer/json-writer.h"

typedef struct {
	json_object *list;
	GHashTable *positions;
} PageTable;

typedef struct {
	const Profile *profile;
	const HtmlOptions *order;
	unsigned halvings;
	PageTable names;
	PageTable frames;
	PageTable stacks;
	json_object *merged;
	unsigned names_cut;
	unsigned stacks_cut;
} Page;

typedef json_object *PageConverter(Page *page, const void *item);

void page_init(Page *page, const HtmlOptions *order, unsigned halvings);

/* Puts the tables, and the account of what was merged, in @root. */
void page_finish(Page *page, json_object *root);

/* What is left of a limit on this attempt: at least 1. */
unsigned page_limit(const Page *page, unsigned full);

/* Each returns a position in its table, or -1 for NULL. */
int page_name(Page *page, const char *text);
int page_frame(Page *page, const Frame *frame);
int page_stack(Page *page, const Stack *stack);

/* For any text from outside weft: makes it valid, visible and of a bounded length. */
json_object *page_text(Page *page, const char *text);

void page_put_text(Page *page, json_object *object, const char *key, const char *text);
void page_put_stack(Page *page, json_object *object, const char *key, const Stack *stack);

/* Puts { rows, more }: the first @limit items, and the number of the others. */
void page_put_rows(Page *page, json_object *object, const char *key, const GPtrArray *items,
		   unsigned limit, PageConverter *convert);

/* Appends numbers to a list, which is much shorter than an object for each row. */
#define page_append(list, ...)                                      \
	page_append_numbers(list, (const int64_t[]){ __VA_ARGS__ }, \
			    sizeof((const int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))
void page_append_numbers(json_object *list, const int64_t *numbers, size_t count);

/* Tells the reader of something that the trace has and that @view does not show one by one. */
void page_say_merged(Page *page, const char *view, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The sections, each in its page-*.c. */
void page_put_locks(Page *page, json_object *root);
void page_put_timeline(Page *page, json_object *root);
void page_put_metrics(Page *page, json_object *root);
void page_put_heap(Page *page, json_object *root);
void page_put_sources(Page *page, json_object *root);
