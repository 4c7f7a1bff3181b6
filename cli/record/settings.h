/* The options that say what to record. */
#pragma once

#include "cli/options/options.h"
#include "weft/settings.h"

#define CPU_HZ_DEFAULT 250

/* This ends with an empty entry. The parsed values are kept for settings_chosen(). */
extern const GOptionEntry settings_options[];

/* The values of --locks, --waits, --heap and --calls, for the shells' completion. */
extern const struct command_choices settings_choices[];

/* Returns NULL if the options contradict each other. */
const struct settings *settings_chosen(GError **error);

/* Turns CPU samples on, unless they could harm the program on this kernel. */
bool settings_choose_cpu(bool no_cpu, GError **error);

/* Returns the settings as text, which forms a part of HANDOVER_VARIABLE's value. */
char *settings_format(const struct settings *settings);

/* Returns --min-wait, or 0. The collector applies it, so it is not among the settings. */
uint64_t settings_min_wait_ns(void);
