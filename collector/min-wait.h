/* Applies --min-wait to an image, by making a summarizer the filter of its drain. */
#pragma once

#include "analysis/sums/summarizer.h"
#include "probes/drain/drain.h"

/* The caller frees the result after the drain's last pass. */
Summarizer *min_wait_apply(struct drain *drain, uint64_t min_wait_ns);
