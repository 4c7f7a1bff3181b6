/*
 * Finds the stacks that grew. A baseline has no lines, so several stacks may have the same
 * functions, and must share out what the baseline has for those.
 */
#pragma once

#include "analysis/compare/check.h"

/* Gives each Offender its baseline, and removes the certain ones that did not grow. */
void growth_keep_those_that_grew(GPtrArray *offenders, const Summary *baseline,
				 const Metric *metric);
