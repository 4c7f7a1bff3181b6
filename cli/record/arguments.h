#pragma once

#include "cli/options/options.h"

/* As options_parse(), for a command with the flags of `weft record` and a program to run. */
GStrv arguments_parse(char **argv, const struct command_help *help, const GOptionEntry *options,
		      GError **error);
