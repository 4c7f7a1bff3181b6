/* Builds a profile from weft:* events, as docs/trace-format.md describes them. */
#pragma once

#include "analysis/load/gaps.h"
#include "analysis/trace/event.h"

typedef struct WeftReader WeftReader;

WeftReader *weft_reader_new(Profile *profile, Gaps *gaps);

/* Ignores events that are not weft's. Fails for a newer format. */
bool weft_reader_add(WeftReader *reader, const Event *event, GError **error);

/* Finishes the images that had no end, and frees the reader. */
void weft_reader_finish(WeftReader *reader);
