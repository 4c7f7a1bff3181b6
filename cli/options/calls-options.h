/* The options of `weft report calls`. */
#pragma once

#include "analysis/export/export.h"

extern const GOptionEntry calls_view_options[];

/* The values of --sort. */
extern const char *const calls_view_orders[];

/* Applies what the parser found to the profile and the style. */
bool calls_view_apply(Profile *profile, TextStyle *style, GError **error);

/* One of the given options that arrange the text and the JSON, but not a page; or NULL. */
const char *calls_view_layout_option(void);
