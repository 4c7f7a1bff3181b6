/* Says how far a metric's figures may be off, because they were sampled or the trace has gaps. */
#pragma once

#include "analysis/profile/subject.h"

/* Standard deviations in a margin. With two, a few of hundreds of rows would differ by chance. */
#define MARGIN_DEVIATIONS 3

/* Returns how far a part of the total may be off, or 0 if it is exact. */
uint64_t uncertainty_margin(const Accuracy *accuracy, Estimate part);

/* Adds to @reasons, which owns them, why the trace may lack some of what it set out to record. */
void uncertainty_list_gaps(const Profile *profile, const Metric *metric, GPtrArray *reasons);

/* Returns how much of the metric is in summed waits that cross the edge of the selection. */
uint64_t uncertainty_of_sums(const Profile *profile, const Metric *metric);

/* The reason to give for that amount in a summary, which does not keep the details. */
#define UNCERTAINTY_OF_SUMS_REASON                                                             \
	"some summed waits may lie on either side of --from, --to or a span's edge; to know, " \
	"record without --min-wait"

/* Says why the time under a function that was counted only is unknown. */
char *uncertainty_describe_untimed(const char *function);
