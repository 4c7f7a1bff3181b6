/* Reads a trace from end to end, and turns it into a profile. */
#pragma once

#include "analysis/profile/profile.h"

#define LOAD_ALL_READ 100

/* Gets the percentage of the trace that has been read. After LOAD_ALL_READ, names are looked up. */
typedef void LoadProgress(unsigned percent);

/* @folders ends with NULL. @progress, unless it is NULL, is called now and then. */
Profile *profile_load(const char *const *folders, const Selection *selection,
		      LoadProgress *progress, GError **error);
