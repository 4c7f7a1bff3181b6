/*
 * Builds the JSON data that a page carries. web/data.js declares the same shapes.
 *
 * Names, frames and stacks are written once, in tables, and the rest refers to them by position.
 * Every list has a limit, and the page tells the reader when a list reaches it. If the data still
 * comes out too large, it is built again with all limits halved.
 */
#pragma once

#include "analysis/html/html.h"
#include "analysis/writer/json-writer.h"

typedef struct {
	json_object *list;
	GHashTable *positions;
} PageTable;

typedef struct {
	JsonWriter writer; /* It is first, so that a Converter can cast its writer to the Page. */
	const HtmlOptions *options;
	PageTable names;
	PageTable frames;
	PageTable stacks;
	json_object *limit_notes;
	bool has_cut_text;
	bool has_cut_stack;
} Page;

void page_init(Page *page, const HtmlOptions *options, unsigned limit_shift);

/* Puts the tables and the limit notes in @root, and frees the rest of @page. */
void page_finish(Page *page, json_object *root);

/* Returns @full, halved as often as this attempt asks for, and at least 1. */
static inline unsigned page_limit(const Page *page, unsigned full)
{
	return json_limit(&page->writer, full);
}

/* Each of these returns a position in its table, or -1 for NULL. */
int page_intern_name(Page *page, const char *text);
int page_intern_frame(Page *page, const Frame *frame);
int page_intern_stack(Page *page, const Stack *stack);

/* Converts text from outside weft, so that it is valid, printable and of a bounded length. */
json_object *page_convert_text(Page *page, const char *text);

/*
 * Does the same to every string within @value, an object or array from the public JSON's
 * converters. To save space, it also removes the keys that are null or false.
 */
void page_sanitize(Page *page, json_object *value);

/* Appends numbers to a list. Flat rows of numbers are much shorter than an object for each row. */
#define page_append(list, ...)                                      \
	page_append_numbers(list, (const int64_t[]){ __VA_ARGS__ }, \
			    sizeof((const int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))
void page_append_numbers(json_object *list, const int64_t *numbers, size_t count);

/* Adds a note for the reader on something that @view merges or leaves out because of a limit. */
void page_note_limit(Page *page, const char *view, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* These add what the public JSON lacks. Each is in its own page-*.c. */
void page_put_timeline(Page *page, json_object *root);
void page_put_metrics(Page *page, json_object *root);
void page_put_sources(Page *page, json_object *root);
