/*
 * Reads any number of CTF traces, and passes their events to a sink in the order of their
 * timestamps.
 *
 * libbabeltrace2 does the decoding, in a child process (decoder.h). There graph.c runs the library
 * and encoder.c flattens each event into a message (message.h), which event.c reads in the parent.
 */
#pragma once

#include "analysis/error.h"
#include "analysis/trace/event.h"

typedef struct {
	/* Returns false, with the error set, to stop reading. */
	bool (*event)(void *data, const Event *event, GError **error);
	/* LTTng dropped events. @count is 0 if the trace has no plausible number. May be NULL. */
	void (*discarded)(void *data, uint64_t count);
	/* A part of the trace cannot be decoded. The events so far are valid. May be NULL. */
	void (*damaged)(void *data, const char *reason);
	void *data;
} TraceSink;

/* Reads every trace found under @folders, which is NULL-terminated. */
bool trace_read(const char *const *folders, const TraceSink *sink, GError **error);
