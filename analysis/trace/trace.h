/* Streams the events of any number of CTF traces, merged by timestamp, through libbabeltrace2. */
#pragma once

#include "analysis/error.h"
#include "analysis/trace/event.h"

typedef struct {
	/* Returns false, with the error set, to stop reading. */
	bool (*event)(void *data, const Event *event, GError **error);
	/* LTTng dropped events. @count is 0 where it does not say, believably, how many. */
	void (*discarded)(void *data, uint64_t count);
	/* Part of the trace cannot be decoded; the events so far stand. */
	void (*damaged)(void *data, const char *reason);
	void *data;
} TraceSink;

/* Reads every trace found under @folders, which is NULL-terminated. */
bool trace_read(const char *const *folders, const TraceSink *sink, GError **error);
