/* libbabeltrace2's graph: a source for each trace, merged by time and sent to the reader. */
#pragma once

#include "analysis/trace/decoder.h"

/* Runs in the decoder's child. @traces is a GPtrArray of the traces' folders. */
void graph_run(Decoder *decoder, void *traces);
