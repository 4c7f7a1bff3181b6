/* Writes Perfetto's tracks and events. A text is written once, and then referred to by id. */
#pragma once

#include <stdio.h>

#include "analysis/profile/profile.h"

typedef struct Packets Packets;

/* Ids count from 1, and 0 stands for none. */
typedef uint64_t TrackId;
typedef uint64_t TextId;

typedef enum {
	TEXT_CATEGORY,
	TEXT_NAME,
	TEXT_KEY,
	TEXT_VALUE,
	TEXT_KINDS
} TextKind;

#define LABEL_ARGUMENTS_MAX 24

typedef struct {
	TextId key;
	TextId text;
	const char *literal; /* It is used if @text is 0. */
	int64_t number;      /* It is used if there is neither. */
} LabelArgument;

/* The contents of an instant, or of the event that begins a slice. */
typedef struct {
	TextId category;
	TextId name;
	uint64_t arrow_begun; /* Perfetto draws an arrow between events with the same id. */
	uint64_t arrow_ended;
	size_t count;
	LabelArgument arguments[LABEL_ARGUMENTS_MAX];
} Label;

/* Nothing is written before the first track or text. */
Packets *packets_new(FILE *stream);
void packets_free(Packets *packets);

/* @text may be any bytes. */
TextId packets_text(Packets *packets, TextKind kind, const char *text);

Label packets_label(Packets *packets, const char *category, const char *name);

/* These add an argument to @label, which must have room for it. */
void packets_add_number(Packets *packets, Label *label, const char *key, int64_t number);
void packets_add_text(Packets *packets, Label *label, const char *key, const char *text);
void packets_add_stack(Packets *packets, Label *label, const char *key, const Stack *stack);

/* Adds a text that is unlikely to come again, and so gets no id. It must outlast @label. */
void packets_add_literal(Packets *packets, Label *label, const char *key, const char *text);

uint64_t packets_new_arrow(Packets *packets);

/* With @counts_bytes, the track is for packets_count(). */
TrackId packets_track(Packets *packets, TrackId parent, const char *name, bool counts_bytes);
TrackId packets_process_track(Packets *packets, const Process *process);

/* Renames @track, or makes a new one if that is 0. */
TrackId packets_thread_track(Packets *packets, TrackId track, const Process *process,
			     const ThreadName *thread);

/* Events may be written in any order of time. An end closes the track's innermost slice. */
void packets_begin(Packets *packets, TrackId track, int64_t time_ns, const Label *label);
void packets_end(Packets *packets, TrackId track, int64_t time_ns);
void packets_instant(Packets *packets, TrackId track, int64_t time_ns, const Label *label);
void packets_count(Packets *packets, TrackId track, int64_t time_ns, uint64_t value);

/* How many events have been written. */
uint64_t packets_events(const Packets *packets);
