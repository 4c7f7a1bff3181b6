/* Turns figures into text, the same way in every output. The caller frees what is returned. */
#pragma once

#include "analysis/profile/metric.h"

/* In every output, this goes before a figure that is an estimate. */
#define TEXT_ESTIMATE "~"

/* For a function with untimed calls: in place of its time, or before the part that was measured. */
#define TEXT_COUNTED_ONLY "counted only"
#define TEXT_UNTIMED "untimed" /* The same, for a narrow column. */
#define TEXT_AT_LEAST ">="

/* Formats a time with three significant digits. */
char *format_duration(uint64_t ns);

/* Formats a value in any unit, such as "1.20 ms", "33.7 MiB" or "120,315". */
char *format_amount(uint64_t value, Unit unit);

/* Does the same, and marks an estimate, as in "~33.7 MiB". */
char *format_figure(uint64_t value, Unit unit, bool is_estimate);

/* Does the same for a @width of ten or more. A longer figure is rounded, as in "12.3G". */
char *format_figure_within(uint64_t value, Unit unit, bool is_estimate, size_t width);

/* Returns text like "+-4%", or an amount if a percentage would make no sense. */
char *format_margin(uint64_t value, uint64_t margin, Unit unit);

/* Returns text like "~33.7 MiB +-4%". A figure with no margin is exact, and has no mark. */
char *format_estimate(uint64_t value, uint64_t margin, Unit unit);

/* Returns text like "97%". */
char *format_percent(uint64_t part, uint64_t whole);

/* Appends "thread 12 worker", or "3 threads". */
void format_threads(const ThreadSet *set, GString *text);

static inline const char *format_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
