/* Parses the limits of weft check, such as peak-bytes=64MiB or lock-wait=10%,5ms. */
#pragma once

#include "analysis/compare/check.h"

/* Appends a Limit for each of @texts, which may be NULL. @kind is LIMIT_MAX or LIMIT_GROWTH. */
bool limits_parse(GArray *limits, LimitKind kind, char **texts, GError **error);
