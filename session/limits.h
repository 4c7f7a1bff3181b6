/* The resource limits that `ulimit` sets, as far as they can keep weft or LTTng from working. */
#pragma once

#include "analysis/error.h"

/* Fails, and names the limit, if one of them rules out recording a program that weft starts. */
bool limits_check(GError **error);

/* The same for starting a session daemon. */
bool limits_check_for_daemon(GError **error);

/* As in "ulimit -n 64, ulimit -v 400000": the hard limits that are unusually low. Else NULL. */
char *limits_describe_tight(void);

/* Adds those to an error whose cause they may be. */
void limits_explain(GError **error);

/* Raises the limits of this process as far as it may. It is safe between fork and exec. */
void limits_raise(void);
