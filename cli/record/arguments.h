/* Parses the command line of `weft record` and `weft top`, which ends with a program to run. */
#pragma once

#include "cli/options/options.h"

/* Works like options_parse(), and returns the program and its arguments exactly as given. */
GStrv arguments_parse(char **argv, const struct command_help *help, const GOptionEntry *options,
		      GError **error);
