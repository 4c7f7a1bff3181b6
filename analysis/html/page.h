/*
 * Builds the JSON data that a page carries. web/data.js declares the same shapes.
 *
 * Names, frames and stacks are written once, in tables, and the rest refers to them by position.
 * Every list has a limit, and the page tells the reader when a list reaches it. If the data still
 * comes out too large, it is built again with all limits halved.
 */
#pragma once

#include "analysis/html/cost-tree.h"
#include "analysis/html/html.h"
#include "analysis/html/lanes.h"
#include "analysis/subjects/threads/threads-profile.h"
#include "analysis/writer/json-writer.h"

typedef struct {
	json_object *list;
	GHashTable *positions;
} PageTable;

typedef struct {
	JsonWriter writer; /* It is first, so that a Converter can cast its writer to the Page. */
	const HtmlOptions *options;
	Lanes *lanes;               /* A page that compares two recordings has none. */
	GHashTable *lock_positions; /* See page_lock_position(). */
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

/*
 * The longest lists are packed, because json-c takes a hundred bytes for a number. Each number is
 * in LEB128, and the whole is a string in Base64. web/packed.js reads them.
 */
#define page_pack(bytes, ...)                                       \
	page_pack_numbers(bytes, (const uint64_t[]){ __VA_ARGS__ }, \
			  sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
void page_pack_numbers(GByteArray *bytes, const uint64_t *numbers, size_t count);
json_object *page_convert_packed(const GByteArray *bytes);

/* Returns NULL if the grid has overflowed. */
json_object *page_convert_grid(const TimeGrid *grid);

/* Each of these adds one part of the data, and is in the page-*.c of that name. */
void page_put_locks(Page *page, json_object *root);
void page_put_threads(Page *page, json_object *root);
void page_put_metrics(Page *page, json_object *root);
void page_put_sources(Page *page, json_object *root);
void page_put_timeline(Page *page, json_object *root);
void page_put_difference(Page *page, json_object *root);

/* Returns the object's position among the page's locks and then its other waits, or -1. */
int page_lock_position(const Page *page, const WaitObject *object);

/* Returns one part of a split. @kind is at most STRETCH_UNEXPLAINED. */
uint64_t page_split_part(const TimeSplit *split, StretchKind kind);

/* Converts what a metric says about itself, whatever the trace. */
json_object *page_describe_metric(const Metric *metric);

/* Lists the largest nodes of the tree, and notes if there are more. Returns how many it listed. */
unsigned page_list_nodes(Page *page, CostTree *tree, const char *view);

/*
 * These are in page-narrowing.c. Each returns the grid by which the page narrows some figures, or
 * NULL if that cannot be done.
 */
json_object *page_convert_metric_grid(Page *page, const CostTree *tree);
json_object *page_convert_lock_grid(Page *page);
json_object *page_convert_pool_grid(Page *page);
