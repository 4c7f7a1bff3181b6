/*
 * Pairs the application's own events into spans, by the rules of --span and by ROS 2's, and adds
 * them to the activity store. Any other event of the application becomes a mark.
 */
#pragma once

#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/trace/trace.h"

typedef struct SpanReader SpanReader;

/* Returns NULL if one of the selection's rules is malformed. */
SpanReader *span_reader_new(Profile *profile, GError **error);

/*
 * Whether --under may name a span of the trace in @folders. The reader must then see the whole
 * trace before the subjects do, because they need to know where each span will end.
 */
bool span_reader_goes_first(const Profile *profile, const char *const *folders);

/* Ignores an event that is not the application's. Fails if one cannot be paired as --span says. */
bool span_reader_add(SpanReader *reader, const Event *event, GError **error);

void span_reader_drop(SpanReader *reader, const TraceDrop *drop);

/* Frees the reader. */
void span_reader_finish(SpanReader *reader);
