/* A filter on a thread that is not in the trace selects nothing, and so would keep any limit. */
#pragma once

#include "analysis/profile/profile.h"

/* Returns a sentence if the trace has no thread that is selected; else NULL. */
char *thread_census_doubt(const char *const *folders, const Selection *selection);
