/* libbabeltrace2's graph: a source for each trace, merged by time into a decoder's queue. */
#pragma once

#include <glib.h>

#include "analysis/trace/decoder.h"

typedef struct {
	const GPtrArray *traces; /* Their folders. */
	unsigned setup_size;     /* Of the steps that open and close them all. */
	GError *error;           /* Nothing could be read. */
	char *damage;            /* Why a part could not. */
} Sources;

/* For decoder_start(), with a Sources as its data. */
void sources_decode(Decoder *decoder, void *sources);
