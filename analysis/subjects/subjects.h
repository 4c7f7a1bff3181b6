/* The one list of subjects, and the metrics and reports that they have between them. */
#pragma once

#include "analysis/profile/subject.h"

/* Every list here ends with NULL, and lasts as long as the program. */
extern const Subject *const all_subjects[];

/* The metrics that every command offers. */
const Metric *const *subjects_metrics(void);
const char *const *subjects_metric_names(void);

/* The same, followed by the metrics that only weft diff and weft check offer. */
const Metric *const *subjects_compared_metrics(void);
const char *const *subjects_compared_metric_names(void);

/* The same, followed by their @untimed metrics. */
const Metric *const *subjects_summarized_metrics(void);

const Report *const *subjects_reports(void);
const char *const *subjects_report_names(void);
