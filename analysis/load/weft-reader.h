/* Reads weft:* events into a profile. docs/formats.md describes the events. */
#pragma once

#include "analysis/load/gaps.h"
#include "analysis/trace/event.h"

typedef struct WeftReader WeftReader;

WeftReader *weft_reader_new(Profile *profile, Gaps *gaps);

/* It ignores events that are not weft's, and fails if the trace has a newer format. */
bool weft_reader_add(WeftReader *reader, const Event *event, GError **error);

/* Finishes the images that had no end, and frees the reader. */
void weft_reader_finish(WeftReader *reader);
