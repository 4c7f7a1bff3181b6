/* Writes Perfetto's tracks and events. Each text goes out once, and by its id after that. */
#pragma once

#include <stdio.h>

#include "analysis/profile/profile.h"

typedef struct Packets Packets;

/* Ids count from 1; a 0 is none. */
typedef uint64_t TrackId;
typedef uint64_t TextId;

typedef enum {
	TEXT_CATEGORY,
	TEXT_NAME,
	TEXT_KEY,
	TEXT_VALUE,
	TEXT_KINDS
} TextKind;

#define MARK_ARGUMENTS_MAX 8

typedef struct {
	TextId key;
	TextId text;
	int64_t number; /* If there is no text. */
} MarkArgument;

/* What the beginning of a slice, or an instant, says. */
typedef struct {
	TextId category;
	TextId name;
	uint64_t arrow_begun;
	uint64_t arrow_ended;
	size_t count;
	MarkArgument arguments[MARK_ARGUMENTS_MAX];
} Mark;

/* Nothing is written before the first track or text. */
Packets *packets_new(FILE *stream);
void packets_free(Packets *packets);

/* @text may be any bytes. */
TextId packets_text(Packets *packets, TextKind kind, const char *text);

TrackId packets_track(Packets *packets, TrackId parent, const char *name);
TrackId packets_bytes_track(Packets *packets, TrackId parent, const char *name);
TrackId packets_process_track(Packets *packets, const Process *process);

/* Renames @track, or makes a new one if that is 0. */
TrackId packets_thread_track(Packets *packets, TrackId track, const Process *process,
			     const ThreadName *thread);

/* They may come in any order of time. An end closes the track's innermost slice. */
void packets_begin(Packets *packets, TrackId track, int64_t time_ns, const Mark *mark);
void packets_end(Packets *packets, TrackId track, int64_t time_ns);
void packets_instant(Packets *packets, TrackId track, int64_t time_ns, const Mark *mark);
void packets_count(Packets *packets, TrackId track, int64_t time_ns, uint64_t value);

/* How many events have been written. */
uint64_t packets_events(const Packets *packets);
