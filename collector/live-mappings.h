/*
 * Remembers the mappings that an image has made and not removed. A snapshot or a chunk lacks the
 * calls from before it began, so those mappings are emitted again.
 */
#pragma once

#include "probes/drain/drain.h"

typedef struct LiveMappings LiveMappings;

LiveMappings *live_mappings_new(struct drain *drain);
void live_mappings_free(LiveMappings *live);

/* Call this after each pass of the drain. */
void live_mappings_update(LiveMappings *live);

void live_mappings_emit(const LiveMappings *live);
