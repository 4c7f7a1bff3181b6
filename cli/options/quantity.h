/*
 * Parses numbers with units, as people type them. Each function succeeds and leaves its result
 * unchanged if @text is NULL. @option is the flag to name in an error.
 */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

/* Accepts "1.5s", "200ms" or "2min", for example. A number without a unit is in seconds. */
bool quantity_parse_time(const char *option, const char *text, uint64_t *ns, GError **error);

/* Accepts "512k", "512KiB" or "1.5 MB", for example. All units are powers of 1,024. */
bool quantity_parse_size(const char *option, const char *text, uint64_t *bytes, GError **error);
