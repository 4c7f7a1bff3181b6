/* Numbers with units, as people type them. Each leaves its result alone if @text is NULL. */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

/* "1.5s", "200ms", "2min"; seconds if there is no unit. @option is for the error. */
bool quantity_parse_time(const char *option, const char *text, uint64_t *ns, GError **error);

/* "512k", "512KiB", "1.5 MB": all are powers of 1,024. */
bool quantity_parse_size(const char *option, const char *text, uint64_t *bytes, GError **error);
