/* Checks and raises the resource limits (ulimit) that can keep weft or LTTng from working. */
#pragma once

#include "analysis/error.h"

/* Fails, and names the limit, if one of them rules out recording a program that weft starts. */
bool limits_check(GError **error);

/* Does the same for starting a session daemon. */
bool limits_check_for_daemon(GError **error);

/* Lists the unusually low hard limits, as in "ulimit -n 64, ulimit -v 400000". NULL if none. */
char *limits_describe_tight(void);

/* Adds that list to an error that the limits may have caused. */
void limits_explain(GError **error);

/* Raises the limits of this process as far as it may. It is safe between fork and exec. */
void limits_raise(void);
