/* The flags that say what to record. */
#pragma once

#include "analysis/error.h"
#include "weft/settings.h"

#define CPU_HZ_DEFAULT 250

/* Ends with an empty entry. What the parser finds goes to settings_chosen(). */
extern const GOptionEntry settings_options[];

const struct settings *settings_chosen(GError **error);

/* The end of HANDOVER_VARIABLE's value. */
char *settings_format(const struct settings *settings);
