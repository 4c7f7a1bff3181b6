/*
 * Builds and runs libbabeltrace2's graph. It has a source for each trace, a muxer that merges them
 * by time, and a sink that passes each message to the encoder.
 */
#pragma once

#include "analysis/trace/decoder.h"

/* Runs in the decoder's child. @traces is a GPtrArray of the traces' folders. */
void graph_run(Decoder *decoder, void *traces);
