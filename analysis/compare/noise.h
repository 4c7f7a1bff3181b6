/*
 * How far two runs of one program may differ. There is one run on each side, so the noise cannot
 * be measured, and comes from what is known of each kind of figure. docs/diff.md has the rules.
 */
#pragma once

#include "analysis/compare/difference.h"

/* The metric that says more about the same events, as a count does for a time; or else NULL. */
const Metric *noise_companion(const Metric *metric);

/* The largest change that is either chance, or too small to matter. */
uint64_t noise_margin(const Summary *const *sides, const Metric *metric, const Change *change);
