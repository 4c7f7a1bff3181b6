/* What the files that check one limit share. See check.h. */
#pragma once

#include "analysis/compare/check.h"

#define UNBOUNDED UINT64_MAX

typedef struct {
	uint64_t low;
	uint64_t high;
} Range;

#define add_reason(result, ...) g_ptr_array_add((result)->reasons, g_strdup_printf(__VA_ARGS__))

/* These are in check-measure.c. */

Range range_of(const Accuracy *accuracy, Estimate certain, Estimate uncertain);

/* Returns the range of the figure, and adds the reasons why it is not a single value. */
Range check_measure(CheckResult *result, const CheckInput *input, const Accuracy *accuracy);

/* Adds the reason why the function of --under was not found. */
void check_explain_absence(CheckResult *result, const Scope *scope);

/* Samples cannot prove such a limit, but the kernel's count of switches can. */
bool limit_forbids_blocking(const Limit *limit);

/* Returns the range of the amount that the baseline and the growth allow. See check-baseline.c. */
Range check_allowed_range(CheckResult *result, const CheckInput *input, const Accuracy *accuracy);

/* Checks for deadlocks or inversions. See check-findings.c. */
Outcome check_findings(CheckResult *result, const CheckInput *input);
