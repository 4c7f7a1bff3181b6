/* The pieces that weft's JSON is made of. Each put takes its value. */
#pragma once

#include <json.h>
#include <stdio.h>

#include "analysis/profile/profile.h"

typedef json_object *Converter(const void *item);

void put(json_object *object, const char *key, json_object *value);
void put_number(json_object *object, const char *key, uint64_t value);
void put_flag(json_object *object, const char *key, bool value);
void put_text(json_object *object, const char *key, const char *text);

/* For what is 0 when it is not known. */
void put_known(json_object *object, const char *key, int64_t value);

/* As text, because many readers keep numbers as doubles. */
void put_address(json_object *object, const char *key, uint64_t address);

/* A @top of 0 is all. */
void put_first(json_object *object, const char *key, const GPtrArray *items, unsigned top,
	       Converter *convert);
void put_list(json_object *object, const char *key, const GPtrArray *items, Converter *convert);

/* Each of these puts several keys. */
void put_process(json_object *object, const Process *process);
void put_stack(json_object *object, const Stack *stack);
void put_place(json_object *object, const Stack *stack, const ThreadSet *set);

/* From a string of any bytes. */
Converter convert_text;

json_object *convert_thread(const ThreadName *thread);
json_object *convert_frame(const Frame *frame);
json_object *convert_frames(const Stack *stack);

/* Ends a document: prints it and frees it. */
void json_print(json_object *root, FILE *stream);
