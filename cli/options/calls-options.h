/* The options of `weft report calls`. */
#pragma once

#include "analysis/export/export.h"

extern const GOptionEntry calls_options[];

/* The values of --sort. */
extern const char *const calls_options_sort_keys[];

/* Applies what the parser found to the profile and the style. */
bool calls_options_apply(Profile *profile, TextStyle *style, GError **error);

/* One of the given options that arrange the text and the JSON, but not a page; or NULL. */
const char *calls_options_layout_flag(void);
