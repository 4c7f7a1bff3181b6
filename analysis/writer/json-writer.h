/*
 * Builds weft's JSON documents out of json-c objects.
 *
 * A convert_*() function returns a new value. A put*() function adds one or more keys to an object,
 * which takes over the value. A NULL value or text becomes JSON's null.
 *
 * The HTML page takes its data from the converters of the public JSON. Its writer differs in three
 * ways. Lists are cut to a limit, and "KEY_more" then counts the items that "KEY" lacks. A stack is
 * a position in the page's table of stacks. And a converter may add keys that only the page needs.
 */
#pragma once

#include <json.h>
#include <stdio.h>

#include "analysis/profile/profile.h"

/* The state of one document. A member that is not needed stays zero. */
typedef struct JsonWriter {
	const Profile *profile; /* The profile that the subjects write about. */
	unsigned top;           /* How many rows a ranking has, or 0 for all of them. */
	GHashTable *frames;     /* The frames that are converted already. */

	/* Only the page sets these. */
	bool is_page;
	unsigned limit_shift; /* How many times its limits are halved. */
	int (*intern_stack)(struct JsonWriter *out, const Stack *stack);
} JsonWriter;

typedef json_object *Converter(JsonWriter *out, const void *item);

/* Returns the limit for something of which the page has at most @on_page, or else UINT_MAX. */
unsigned json_limit(const JsonWriter *out, unsigned on_page);

void put(json_object *object, const char *key, json_object *value);
void put_number(json_object *object, const char *key, uint64_t value);
void put_flag(json_object *object, const char *key, bool value);
void put_text(json_object *object, const char *key, const char *text);

/* Puts null instead of 0, which stands for a value that is not known. */
void put_known(json_object *object, const char *key, int64_t value);

/* Puts the address as text, because many readers keep numbers as doubles. */
void put_address(json_object *object, const char *key, uint64_t address);

/* Puts "host" and "pid". */
void put_process(json_object *object, const Process *process);

/* These put a list of all the items, of the first out->top, or of the first @limit. */
void put_list(JsonWriter *out, json_object *object, const char *key, const GPtrArray *items,
	      Converter *convert);
void put_top(JsonWriter *out, json_object *object, const char *key, const GPtrArray *items,
	     Converter *convert);
void put_first(JsonWriter *out, json_object *object, const char *key, const GPtrArray *items,
	       unsigned limit, Converter *convert);

/* Puts "stack" and "stack_truncated". */
void put_stack(JsonWriter *out, json_object *object, const Stack *stack);

/* Puts the same, and "threads" and "threads_truncated". */
void put_stack_and_threads(JsonWriter *out, json_object *object, const Stack *stack,
			   const ThreadSet *set);

/* Converts a string that need not be valid UTF-8. */
Converter convert_text;

/* @sizes has the bytes in each step of time, as uint64_t. */
json_object *convert_sizes_over_time(const GArray *sizes, uint64_t from_ns, uint64_t step_ns);

json_object *convert_thread(const ThreadName *thread);
json_object *convert_frame(JsonWriter *out, const Frame *frame);

/* Returns NULL if @stack is NULL. */
json_object *convert_frames(JsonWriter *out, const Stack *stack);

/* Prints the document, and frees it along with what the writer holds. */
void json_print(JsonWriter *out, json_object *root, FILE *stream);
