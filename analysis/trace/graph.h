/* libbabeltrace2's graph: a source for each trace, merged by time and sent to the reader. */
#pragma once

#include <glib.h>

#include "analysis/trace/decoder.h"

typedef struct {
	const GPtrArray *traces; /* Their folders. */
	unsigned setup_size;     /* Of the steps that open and close them all. */
	GError *error;           /* Nothing could be read. */
	char *damage;            /* Why a part could not. */
} Sources;

/* Runs in the decoder's child, with a Sources as its data. */
void sources_decode(Decoder *decoder, void *sources);
