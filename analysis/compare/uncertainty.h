/* Says how far a metric's figures may be off, because they were sampled or the trace has gaps. */
#pragma once

#include "analysis/profile/subject.h"

/* Standard deviations in a margin. With two, a few of hundreds of rows would differ by chance. */
#define MARGIN_DEVIATIONS 3

/* Returns how far a part of the total may be off, or 0 if it is exact. */
uint64_t uncertainty_margin(const Accuracy *accuracy, Estimate part);

/* Adds to @reasons, which owns them, why the trace may lack some of what it set out to record. */
void uncertainty_list_gaps(const Profile *profile, const Metric *metric, GPtrArray *reasons);

/* Says why the time under a function that was counted only is unknown. */
char *uncertainty_describe_untimed(const char *function);
