/* The options of `weft report calls`. */
#pragma once

#include "analysis/export/export.h"

extern const GOptionEntry calls_view_options[];

/* The values of --sort. */
extern const char *const calls_view_orders[];

/* Applies what the parser found to the profile and the style. */
bool calls_view_apply(Profile *profile, TextStyle *style, GError **error);
