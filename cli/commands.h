/* The commands, which main.c runs. Each has a file of its own name. */
#pragma once

#include "cli/options/options.h"

/*
 * A command gets its own name as argv[0]. It returns the exit status, unless it sets the error.
 * main() then prints the error and chooses the status.
 */
int command_record(char **argv, GError **error);
int command_report(char **argv, GError **error);
int command_export(char **argv, GError **error);
int command_annotate(char **argv, GError **error);
int command_replay(char **argv, GError **error);
int command_diff(char **argv, GError **error);
int command_check(char **argv, GError **error);
int command_top(char **argv, GError **error);
int command_snapshot(char **argv, GError **error);
int command_archive(char **argv, GError **error);
int command_env(char **argv, GError **error);

/* `weft check` fails with this status, because its status 1 means that a limit was breached. */
#define EXIT_INCONCLUSIVE 2
