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

/* Events that LTTng dropped from a channel that has some of the application's. */
typedef struct {
	uint64_t count; /* It is 0 if the trace has no plausible number. */
	/* The end of the packet that reports them, since the Unix epoch. It is 0 if it is unknown.
	 */
	int64_t until_ns;
} TraceDrop;

typedef struct {
	/* Returns false, with the error set, to stop reading. */
	bool (*event)(void *data, const Event *event, GError **error);
	/* LTTng dropped events that may be weft's. @count is as in a TraceDrop. May be NULL. */
	void (*discarded)(void *data, uint64_t count);
	/* A part of the trace cannot be decoded. The events so far are valid. May be NULL. */
	void (*damaged)(void *data, const char *reason);
	void *data;
	/* It is called before the events of that packet. May be NULL. */
	void (*dropped)(void *data, const TraceDrop *drop);
} TraceSink;

/* Reads every trace found under @folders, which is NULL-terminated. */
bool trace_read(const char *const *folders, const TraceSink *sink, GError **error);
