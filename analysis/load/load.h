/* Reads a trace from end to end, and turns it into a profile. */
#pragma once

#include "analysis/profile/profile.h"

/*
 * @folders ends with NULL. @progress, unless it is NULL, is called now and then with the number of
 * events that have been read.
 */
Profile *profile_load(const char *const *folders, const Selection *selection,
		      void (*progress)(uint64_t events), GError **error);
