/* The options of `weft report calls` and `cpu`, which filter and arrange the tree and the list. */
#pragma once

#include "analysis/profile/subject.h"

extern const GOptionEntry calls_options[];

/* The values of --sort. */
extern const char *const calls_options_sort_keys[];

/* Checks the parsed options, and applies them to the profile and the style. */
bool calls_options_apply(Profile *profile, const Report **report, GError **error);

/* Returns a flag that was given and that does not apply to the HTML page, or NULL. */
const char *calls_options_layout_flag(void);

bool calls_options_are_given(void);
