/* What a subject's handlers get to see of one event. */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/trace/event.h"
#include "weft/block.h"

/* A weft:* event, with the fields that all of them have. */
typedef struct {
	struct stream *stream; /* It is private to load/weft-reader.c. */
	Image *image;
	const Event *event;
	uint64_t time;
	int32_t tid;
	bool is_before_epoch; /* The drain emitted it before the first epoch that the trace has. */
} Reading;

typedef void Handler(const Reading *reading);
typedef void ClassicHandler(Image *image, const Event *event);

/* A list of either kind ends with a name that is NULL. */
typedef struct {
	const char *name;
	Handler *handler;
} NamedHandler;

typedef struct {
	const char *name;
	ClassicHandler *handler;
} NamedClassicHandler;

/* Adds such a list, which may be NULL, to a table whose keys are the quarks of the names. */
#define handlers_add(table, list)                                                             \
	for (typeof(&*(list)) named = (list); named && named->name; named++)                  \
	g_hash_table_insert(table, GUINT_TO_POINTER(g_quark_from_static_string(named->name)), \
			    named->handler)

/*
 * Fills @block from the event's size and words. If those disagree, it rejects the event and returns
 * false.
 */
bool reading_block(const Reading *reading, struct block *block);

/* Tells the subjects that events from before this one are missing. */
void reading_lose(const Reading *reading);

/* Counts an event that makes no sense as missing. */
void reading_reject(const Reading *reading);
